//! The settings that make a program, make and CMake find our toolkit before any real one.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use compiler::nvcc::Nvcc;
use launch::Architecture;

use super::{ARCHITECTURE_VARIABLE, COMMAND_VARIABLE, TOOLKIT_VARIABLE, Toolkit};

/// Makefiles name the toolkit's folder so, and may expect the environment to tell it. The last
/// name is our own.
const MAKE_VARIABLES: [&str; 6] =
    ["CUDA_PATH", "CUDA_HOME", "CUDA_DIR", "CUDA_ROOT", "CUDA_INSTALL_PATH", "SIMULATED_CUDA"];

/// Code for make. In each of a Makefile's variables that starts with a folder such as
/// `/usr/local/cuda-12.4`, it puts our folder in the place of that one.
const REPLACE_USUAL_FOLDER: &str = "\
    $(foreach name,$(.VARIABLES),\
      $(if $(filter file command override,$(firstword $(origin $(name)))),\
        $(foreach path,$(filter /usr/local/cuda%,$(firstword $(value $(name)))),\
          $(foreach folder,/usr/local/$(word 3,$(subst /, ,$(path))),\
            $(eval override $(name) = \
              $(subst $(folder),$$(SIMULATED_CUDA),$(value $(name))))))))";

impl Toolkit {
    /// Makes a program find the stand-in before any real driver.
    pub fn offer_driver(
        &self,
        command: &mut Command,
        other_folders: Option<PathBuf>,
    ) -> Result<()> {
        let folders = searched("LD_LIBRARY_PATH", self.root.join("driver")).chain(other_folders);
        // NVRTC's cache is in the part of the driver that is not public.
        command.env("LD_LIBRARY_PATH", env::join_paths(folders)?).env("CUDA_CACHE_DISABLE", "1");
        // It must come before the C library, some of whose functions it watches. The loader cuts
        // this list at spaces too, and looks for a bare name in the folders above.
        let driver = self.root.join("driver/libcuda.so.1");
        let has_space = driver.to_string_lossy().contains(' ');
        let driver = if has_space { "libcuda.so.1".into() } else { driver };
        command.env("LD_PRELOAD", env::join_paths(searched("LD_PRELOAD", driver))?);
        // The address sanitizer would refuse to come second.
        let mut options = OsString::from("verify_asan_link_order=0:");
        options.extend(env::var_os("ASAN_OPTIONS"));
        command.env("ASAN_OPTIONS", options);
        Ok(())
    }

    /// Makes a build find this toolkit before any real one.
    pub fn offer_to_build(
        &self,
        command: &mut Command,
        nvcc: Option<&Nvcc>,
        architecture: &Architecture,
    ) -> Result<()> {
        for (variable, folder) in [
            ("PATH", "bin"),
            ("CPATH", "include"),
            ("LIBRARY_PATH", "lib64"),
            ("CMAKE_LIBRARY_PATH", "lib64"),
            ("CMAKE_INCLUDE_PATH", "include"),
        ] {
            command.env(variable, env::join_paths(searched(variable, self.root.join(folder)))?);
        }
        self.offer_to_make(command);
        self.offer_to_cmake(command);
        command.envs(nvcc.map(|nvcc| ("EPISODES_NVCC", nvcc.path())));
        command.env(COMMAND_VARIABLE, env::current_exe()?).env(TOOLKIT_VARIABLE, &self.root);
        command.env(ARCHITECTURE_VARIABLE, architecture.to_string());
        Ok(())
    }

    fn offer_to_make(&self, command: &mut Command) {
        // A space needs one backslash for the shell of a recipe. In `MAKEFLAGS` both need another.
        let root = self.root.to_string_lossy().replace(' ', r"\\\ ");
        // As environment variables these would make cargo build everything again.
        let mut flags = env::var_os("MAKEFLAGS").unwrap_or_default();
        flags.extend(MAKE_VARIABLES.map(|name| OsString::from(format!(" {name}={root}"))));
        // make expands `GPATH` when it has read all the Makefiles, and before it runs any recipe.
        command.env("MAKEFLAGS", flags).env("GPATH", REPLACE_USUAL_FOLDER);
    }

    fn offer_to_cmake(&self, command: &mut Command) {
        command.env("CUDACXX", self.root.join("bin/nvcc")).env("CUDAToolkit_ROOT", &self.root);
        command.env("CUDA_BIN_PATH", &self.root);
        if env::var_os("CMAKE_TOOLCHAIN_FILE").is_none() {
            command.env("CMAKE_TOOLCHAIN_FILE", self.root.join("source/toolchain.cmake"));
        }
    }
}

/// The folders of a search path, with one more at the front.
fn searched(variable: &str, first: PathBuf) -> impl Iterator<Item = PathBuf> {
    let others = env::var_os(variable).filter(|others| !others.is_empty());
    [first].into_iter().chain(others.iter().flat_map(env::split_paths).collect::<Vec<_>>())
}
