//! Drivers that are present but of no use, played by a tiny library.

use std::process::Command;

use crate::{episodes, finish};

const NO_DEVICE: u32 = 100;

#[test]
fn an_unusable_driver_is_explained_and_only_auto_falls_back() {
    let version = |number: i32| {
        format!(
            "#[no_mangle] extern \"C\" fn cuDriverGetVersion(v: &mut i32) -> u32 {{ *v = {number}; 0 }}"
        )
    };
    let no_card = format!(
        "{} #[no_mangle] extern \"C\" fn cuInit(_: u32) -> u32 {{ {NO_DEVICE} }}",
        version(12_040)
    );
    for (source, cause) in [
        (String::new(), "reinstall the driver"),
        (version(0), "only a stub"),
        (version(11_080), "only CUDA 11.8; update"),
        (no_card, "sees no card"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("cuda.rs"), source).unwrap();
        let built = Command::new("rustc")
            .args(["--crate-type=cdylib", "cuda.rs"])
            .current_dir(&folder)
            .status()
            .unwrap();
        assert!(built.success());

        let run = |device| {
            finish(
                episodes(&format!("run 1 --device {device}")).env("LD_LIBRARY_PATH", folder.path()),
            )
        };
        run("auto").assert_says(0, &["on the simulator", cause]);
        run("gpu").assert_says(2, &[cause]);
    }
}

#[test]
fn our_own_commands_take_no_time_from_the_simulated_device() {
    let folder = tempfile::tempdir().unwrap();
    for arguments in ["run 3 --device gpu", "calibrate"] {
        let mut command = episodes("exec --");
        command.arg(env!("CARGO_BIN_EXE_episodes")).args(arguments.split(' '));
        let run = finish(command.env_remove("CUDA_VISIBLE_DEVICES").current_dir(&folder));
        let says = |words| run.err.contains(words);
        assert!(says("the only device is simulated") && says("exit status 2"), "{run:?}");
        assert!(!run.out.contains("GB/s"), "{run:?}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
