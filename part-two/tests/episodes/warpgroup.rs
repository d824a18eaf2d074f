use common::Shape;
use common::testing::sound_at;
use part_two::warpgroup::{EPISODE, PRODUCER, SECTORS};

use crate::{counters, refusal};

const ONE_LAP: Shape = Shape::square(256);

#[test]
fn each_is_exact_and_the_ring_can_be_used_again() {
    sound_at(EPISODE.variants(), &[ONE_LAP]).unwrap();
    sound_at(&[&SECTORS], &[Shape::square(512)]).unwrap();
}

#[test]
fn no_thread_loads_and_the_last_kernel_stores_each_sector_once() {
    let [direct, whole] = [&PRODUCER, &SECTORS].map(|it| counters(it, ONE_LAP));
    assert_eq!((direct.global_load_requests, direct.shared_load_wavefronts), (0, 0));
    let sectors = ONE_LAP.cells() * 2 / 32;
    assert_eq!([direct.global_store_sectors, whole.global_store_sectors], [2 * sectors, sectors]);
    assert_eq!([whole.shared_store_wavefronts, whole.shared_load_wavefronts], [sectors / 4; 2]);
}

#[test]
fn part_of_a_tile_is_refused() {
    assert!(refusal(&SECTORS, Shape::square(384)).contains("--size 512"));
}
