//! The dynamic tile does what the static one did, and the dial works.

use common::gpu::Gpu;
use common::testing::costs;
use common::{Device, Shape};
use episode04_occupancy::{DYNAMIC, EPISODE, TILE_BYTES};

common::episode_tests!(EPISODE);

const SHAPE: Shape = Shape::square(128);

#[test]
fn the_dynamic_tile_wastes_nothing_either() {
    assert_eq!(costs(&DYNAMIC).unwrap(), (Some(4.0), Some(4.0), Some(1.0)));
    assert_eq!(DYNAMIC.program().unwrap().kernel().static_shared_bytes(), 0);
}

#[test]
fn the_launch_must_give_the_tile_its_bytes() {
    let is_sound_with =
        |bytes| DYNAMIC.clone().shared_bytes(bytes).simulate(SHAPE).unwrap().is_sound();
    assert_eq!([4096, TILE_BYTES, 100_000].map(is_sound_with), [false, true, true]);
}

#[test]
#[ignore = "needs a GPU"]
fn the_dial_goes_down_to_one_block_on_the_gpu() {
    let sheet =
        EPISODE.experiments()[0].run(Device::Gpu(Gpu::get().unwrap()), SHAPE).unwrap().unwrap();
    let last = sheet.cells.last().unwrap();
    assert_eq!((last[2].as_u64(), last[4].as_str()), (Some(1), Some("shared memory")));
}
