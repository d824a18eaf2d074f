use common::Shape;
use common::testing::sound_at;
use part_two::registers::EPISODE;

#[test]
fn each_is_exact_on_several_tiles() {
    sound_at(EPISODE.variants(), &[Shape::square(256)]).unwrap();
}
