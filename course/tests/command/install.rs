//! Installing the pinned NVRTC, with a script playing pip.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tempfile::TempDir;

use crate::{episodes, finish, in_workspace};

const COMMAND_TO_RUN: &str = "/cache/nvrtc-12.4.127\" nvidia-cuda-nvrtc-cu12==12.4.127";

/// A checkout with one kernel, an empty cache, and a PATH of its own.
struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        for folder in ["bin", "common", "simulator"] {
            fs::create_dir(root.path().join(folder)).unwrap();
        }
        for file in ["Cargo.toml", "common/Cargo.toml", "simulator/Cargo.toml"] {
            fs::write(root.path().join(file), "").unwrap();
        }
        for file in ["copy.cu", "copy.ptx"] {
            fs::copy(in_workspace("episode01-copy").join(file), root.path().join(file)).unwrap();
        }
        Self(root)
    }

    /// `install` is shell that runs with the target folder in `$target`.
    fn with_pip(&self, install: &str) -> &Self {
        let python = self.0.path().join("bin/python3");
        let script = format!(
            "#!/bin/sh\nPATH=/usr/bin:/bin\n[ \"$PIP_REQUIRE_VIRTUALENV\" = true ] && exit 3\n\
             case \"$*\" in *--require-hashes*) for target; do :; done; {install};; esac\n"
        );
        fs::write(&python, script).unwrap();
        fs::set_permissions(python, fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    fn with_working_pip(&self) -> &Self {
        let real = compiler::PINNED_NVRTC.install().unwrap();
        self.with_pip(&format!(
            "echo once >> installs; sleep 0.5; mkdir \"$target\"; cp -rs '{}'/* \"$target\"",
            real.display()
        ))
    }

    fn ptx(&self, options: &str) -> Command {
        self.episodes(&format!("ptx {options}"))
    }

    fn episodes(&self, words: &str) -> Command {
        let mut command = episodes(words);
        command
            .current_dir(&self.0)
            .env("PIP_REQUIRE_VIRTUALENV", "true")
            .env("PATH", self.0.path().join("bin"))
            .env("EPISODES_CACHE", self.0.path().join("cache"));
        command
    }
}

#[test]
fn with_no_way_to_install_the_error_gives_the_command() {
    let machine = Machine::new();
    finish(&mut machine.ptx("")).assert_says(2, &["no Python with pip", COMMAND_TO_RUN]);
    machine.with_pip("echo 'ERROR: the hashes do not match' >&2; exit 1");
    finish(&mut machine.ptx("")).assert_says(2, &["the hashes do not match", COMMAND_TO_RUN]);
    machine.with_pip("printf 'ERROR: Exception:\\nOSError: No space left on device' >&2; exit 2");
    finish(&mut machine.ptx("")).assert_says(2, &["is full", "EPISODES_CACHE"]);
}

#[test]
#[ignore = "needs the pinned NVRTC, and Python with pip"]
fn settings_that_tell_pip_where_to_install_do_no_harm() {
    let machine = Machine::new();
    let mut command = machine.ptx("--check");
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("PIP_USER", "1");
    for setting in ["PIP_PREFIX", "PIP_ROOT", "PIP_TARGET"] {
        command.env(setting, machine.0.path().join("elsewhere"));
    }
    finish(&mut command).assert_says(0, &["1 of 1 PTX files are current"]);
    assert!(!machine.0.path().join("elsewhere").exists());
}

#[test]
fn the_python_that_uv_made_for_the_program_is_found_when_it_is_not_beside_it() {
    let machine = Machine::new();
    machine.with_pip("echo 'ERROR: this is the pip under uv' >&2; exit 1");
    let (bin, tools) = (machine.0.path().join("bin"), machine.0.path().join("uv tools"));
    fs::create_dir_all(tools.join("transpose-episodes/bin")).unwrap();
    fs::copy(bin.join("python3"), tools.join("transpose-episodes/bin/python")).unwrap();
    fs::rename(bin.join("python3"), bin.join("uv")).unwrap();
    fs::write(bin.join("uv"), format!("#!/bin/sh\necho '{}'\n", tools.display())).unwrap();
    finish(&mut machine.ptx("")).assert_says(2, &["this is the pip under uv"]);
}

#[test]
#[ignore = "needs the pinned NVRTC"]
fn after_an_interruption_two_runs_at_once_install_once() {
    let machine = Machine::new();
    machine.with_pip(
        "lib=\"$target/nvidia/cuda_nvrtc/lib\"; mkdir -p \"$lib\"; echo half > \
        \"$lib/libnvrtc.so.12\"; kill -9 $PPID",
    );
    assert_eq!(machine.ptx("--check").output().unwrap().status.code(), None);

    machine.with_working_pip();
    let runs = std::thread::scope(|scope| {
        [(); 2]
            .map(|()| scope.spawn(|| finish(&mut machine.ptx("--check"))))
            .map(|run| run.join().unwrap())
    });
    runs.iter().for_each(|run| run.assert_says(0, &["1 of 1 PTX files are current"]));
    assert_eq!(
        runs.iter().filter(|run| run.err.contains("installing the CUDA compiler")).count(),
        1
    );
    assert_eq!(fs::read_to_string(machine.0.path().join("installs")).unwrap(), "once\n");
    assert_eq!(
        fs::read_dir(machine.0.path().join("cache")).unwrap().count(),
        2,
        "only the lock and the compiler remain"
    );
}

#[test]
#[ignore = "needs the pinned NVRTC"]
fn a_library_that_is_empty_or_cut_short_is_installed_again_and_never_loaded() {
    let machine = Machine::new();
    finish(&mut machine.with_working_pip().ptx("")).assert_says(0, &["current"]);
    let library =
        machine.0.path().join("cache/nvrtc-12.4.127/nvidia/cuda_nvrtc/lib/libnvrtc.so.12");
    let start = fs::read(&library).unwrap()[..1 << 20].to_vec();
    for bytes in [&start[..], &[]] {
        // It is a link to the real library, which must stay whole.
        fs::remove_file(&library).unwrap();
        fs::write(&library, bytes).unwrap();
        if !bytes.is_empty() {
            finish(episodes("doctor").env("EPISODES_NVRTC", &library))
                .assert_says(0, &["cut short"]);
        }
        let finished = finish(&mut machine.ptx("--check"));
        finished.assert_says(0, &["current"]);
        assert!(finished.err.contains("damaged"), "{finished:?}");
    }
}

#[test]
#[ignore = "needs the pinned NVRTC"]
fn an_edit_fails_the_check_until_the_ptx_is_regenerated() {
    let machine = Machine::new();
    let source = machine.with_working_pip().0.path().join("copy.cu");
    fs::write(&source, fs::read_to_string(&source).unwrap().replace("= 8", "= 4")).unwrap();
    finish(&mut machine.ptx("--check")).assert_says(1, &["copy.ptx is stale"]);
    finish(&mut machine.ptx("")).assert_says(0, &["wrote copy.ptx"]);
    finish(&mut machine.ptx("--check")).assert_says(0, &["current"]);
}

#[test]
#[ignore = "needs the pinned NVRTC"]
fn grading_installs_the_pinned_compiler_though_the_machine_has_another() {
    let machine = Machine::new();
    let toolkit = compiler::PINNED_NVRTC.install().unwrap().join("nvidia/cuda_nvrtc");
    let run = |words| finish(machine.episodes(words).env("CUDA_HOME", &toolkit));
    let installs = || fs::read_to_string(machine.0.path().join("installs")).unwrap_or_default();

    machine.with_pip("echo 'ERROR: there is no network' >&2; exit 1");
    run("grade .").assert_says(0, &["copy"]);

    machine.with_working_pip();
    run("check copy.cu --copy --device sim").assert_says(0, &["ok"]);
    assert_eq!(installs(), "");
    run("grade .").assert_says(0, &["copy"]);
    assert_eq!(installs(), "once\n");
}
