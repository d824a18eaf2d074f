//! The launches that are considered for a tensor, each with what the prices are multiplied by.

use std::collections::HashSet;

use cudarc::driver::sys::CUstream;

use super::{DST, Resource, SRC};
use crate::card::Card;
use crate::cast::Elements;
use crate::plan::boxes::{Choices, Recipe};
use crate::plan::cost::Item;
use crate::plan::offers::{Offer, for_each_tiling};
use crate::plan::{AnyJob, Plan, direct};
use crate::tensor::Tensor;
use crate::{Cast, Error, Permutation, Transposer};

/// The launches for one tensor on one card.
pub struct Trials {
    tensor: Tensor,
    card: Card,
}

/// A shape of box.
pub struct Shape {
    /// How the names of its launches start.
    pub name: String,
    recipe: Recipe,
    guess: f32,
}

/// One launch.
pub struct Trial {
    /// The same for the same launch of the same tensor, whatever the prices are.
    pub name: String,
    recipe: Option<Recipe>,
    offer: Offer,
}

/// How much of one item a launch needs.
pub struct Count {
    /// The item's name in `prices.csv`.
    pub item: &'static str,
    /// What it keeps busy.
    pub resource: Resource,
    /// Whether each kernel has a price of its own for it.
    pub depends_on_kernel: bool,
    /// What its price is multiplied by.
    pub amount: f32,
}

impl Trials {
    /// The cards that launches can be planned for with no GPU at hand, by the driver's names.
    pub const CARDS: [&str; 2] = ["NVIDIA H200", "NVIDIA H100 80GB HBM3"];

    /// `None` if there is nothing to move, or if the card is not one of those.
    pub fn new(
        card: &str,
        permutation: Permutation,
        element_bytes: usize,
        cast: Option<Cast>,
    ) -> Result<Option<Self>, Error> {
        let elements = cast.map_or(Elements::Bytes(element_bytes), Elements::Cast);
        let mut cards = Self::CARDS.into_iter().zip([Card::H200, Card::H100]);
        let card = cards.find(|&(name, _)| name == card).map(|(_, card)| card);
        let tensor = Tensor::new(SRC, DST, permutation, elements)?;
        Ok(tensor.zip(card).map(|(tensor, card)| Self { tensor, card }))
    }

    /// The launches that take no box.
    pub fn without_boxes(&self) -> Vec<Trial> {
        let mut offers = Vec::from_iter(direct::offer(&self.tensor, &self.card));
        for_each_tiling(&self.tensor, &self.card, |offer| offers.push(offer));
        let trial = |offer: Offer| {
            let goes_across =
                matches!(offer.plan.job, AnyJob::Folded(it) if it.job.walks_down == 0);
            let name = offer.plan.kernel.symbol() + if goes_across { " across" } else { "" };
            Trial { name, recipe: None, offer }
        };
        offers.into_iter().map(trial).collect()
    }

    /// Each shape of box once. The one that today's prices like best comes first.
    pub fn shapes(&self) -> Vec<Shape> {
        let mut shapes = Vec::new();
        let mut known = HashSet::new();
        for recipe in self.choices().shapes(&self.tensor) {
            let Some(boxes) = recipe.make(&self.tensor, &self.card) else { continue };
            let name = format!("{} ", boxes.shape);
            if known.insert(name.clone()) {
                shapes.push(Shape { name, recipe, guess: boxes.first_guess(&self.card) });
            }
        }
        shapes.sort_by(|a, b| a.guess.total_cmp(&b.guess));
        shapes
    }

    /// Its launches with the usual threads and walk.
    pub fn of_shape(&self, shape: &Shape) -> Vec<Trial> {
        self.of_recipes([shape.recipe].into_iter())
    }

    /// The same box with other threads and other walks.
    pub fn variants(&self, trial: &Trial) -> Vec<Trial> {
        self.of_recipes(trial.recipe.into_iter().flat_map(|it| self.choices().variants(it)))
    }

    /// What a call would launch, with today's prices.
    pub fn chosen(&self) -> Result<Trial, Error> {
        Ok(Trial {
            name: "chosen".into(),
            recipe: None,
            offer: Offer::best(&self.tensor, &self.card)?,
        })
    }

    fn choices(&self) -> &'static Choices {
        Choices::for_tensor(&self.tensor, &self.card)
    }

    fn of_recipes(&self, recipes: impl Iterator<Item = Recipe>) -> Vec<Trial> {
        let mut trials: Vec<Trial> = Vec::new();
        for recipe in recipes {
            let Some(boxes) = recipe.make(&self.tensor, &self.card) else { continue };
            let name = boxes.to_string();
            if trials.iter().all(|known| known.name != name) {
                for (offer, way) in boxes.offers(&self.card).zip(["", " fetched otherwise"]) {
                    trials.push(Trial { name: name.clone() + way, recipe: Some(recipe), offer });
                }
            }
        }
        trials
    }
}

impl Trial {
    /// Its name in `kernels/`.
    pub fn kernel(&self) -> String {
        self.offer.plan.kernel.symbol()
    }

    /// Whether it has the prices for L2, and not those for DRAM.
    pub fn is_cached(&self) -> bool {
        self.offer.effort.is_cached
    }

    /// Its microseconds by today's prices.
    pub fn guess(&self) -> f32 {
        self.offer.microseconds
    }

    /// One for every item.
    pub fn counts(&self) -> impl Iterator<Item = Count> {
        Item::ALL.into_iter().zip(self.offer.effort.counts).map(|(item, amount)| Count {
            item: item.name(),
            resource: item.resource(),
            depends_on_kernel: item.depends_on_kernel(),
            amount,
        })
    }

    /// Queues it.
    ///
    /// # Safety
    /// As for [`Transposer::permute_raw`]. Both buffers start on a multiple of 256 bytes.
    pub unsafe fn launch(
        &self,
        transposer: &Transposer,
        stream: CUstream,
        src_address: u64,
        dst_address: u64,
    ) -> Result<(), Error> {
        let plan = Plan { src_address, dst_address, ..self.offer.plan.clone() };
        // SAFETY: the plan was made for buffers that are aligned alike, and the caller has those.
        unsafe { transposer.launch(stream, Some(plan)) }
    }
}
