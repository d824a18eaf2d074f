//! The block, the grid and the shared memory: the user's, or else the file's own.

use anyhow::{Result, anyhow};
use launch::{Formula, Known, Launch};

use super::call::HostLaunch;
use super::{Origin, Reading, Settler, grid};

impl Settler<'_> {
    /// Sets the block, the shared bytes and, unless it is left to the default, the grid.
    pub(super) fn place_threads(
        &self,
        reading: &mut Reading,
        host: Option<&HostLaunch>,
        is_hosts_size: bool,
    ) -> Result<()> {
        let given = &self.check.launch;
        let has_grid = given.grid.is_some() || given.tile.is_some();
        reading.origin = if has_grid { Origin::User } else { Origin::Default };
        let Some(host) = host else {
            let is_usual = given.tile.is_some();
            let block =
                if is_usual { Launch::USUAL_BLOCK } else { grid::default_block(self.program) };
            reading.launch.block.get_or_insert(block);
            return Ok(());
        };
        let sides = |known: &Known<[Formula; 3]>| {
            known.clone().map(|sides| sides.map(|side| host.translate(&side)))
        };
        let unread = |what: &str, options: &str, why: String| {
            anyhow!(
                "the file launches `{}`{}, but its {what} cannot be read without running it: \
                 {why}\nGive {options}, or run the whole program with `episodes exec`",
                self.program.name(),
                host.call.line.map(|line| format!(" on line {line}")).unwrap_or_default()
            )
        };
        const BOTH: &str = "--block and --tile or --grid, as in `--block 32x8 --tile 8x32`";

        let block = sides(&host.call.block);
        let is_hosts_block = given
            .block
            .is_none_or(|given| block == Ok(given.map(|threads| Formula::Number(threads.into()))));
        if given.block.is_none() {
            reading.block = match block {
                Err(_) if has_grid => None,
                block => Some(block.map_err(|why| unread("block", BOTH, why))?),
            };
            let number = |side: &Formula| side.evaluate(&|_| None)?.try_into().ok();
            if let Some([Some(x), Some(y), Some(z)]) =
                reading.block.as_ref().map(|it| it.each_ref().map(number))
            {
                (reading.launch.block, reading.block) = (Some([x, y, z]), None);
            }
        }
        if given.shared_bytes.is_none() && self.program.kernel().uses_dynamic_shared() {
            let bytes = host.call.shared_bytes.clone();
            let bytes = bytes.map_err(|why| unread("shared memory", "--shared-bytes", why))?;
            reading.shared_bytes = Some(host.translate(&bytes));
        }
        if !has_grid && is_hosts_block && is_hosts_size {
            match sides(&host.call.grid) {
                Ok(grid) => {
                    (reading.launch.grid, reading.origin) =
                        (Some(grid), Origin::File(host.call.line));
                    reading.conditions =
                        host.call.conditions.iter().map(|it| host.translate(it)).collect();
                }
                Err(why) if given.block.is_none() => return Err(unread("grid", BOTH, why)),
                Err(_) => {}
            }
        }
        Ok(())
    }
}
