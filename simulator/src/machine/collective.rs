//! Shuffles, votes, reductions and `__syncwarp`. Each waits for the live lanes in its mask, which
//! may arrive by different paths, even at different instructions.

use super::Step;
use super::access::Element;
use super::block::Block;
use super::undefined::Origin;
use super::warp::Path;
use crate::lanes::{Lanes, Mask, WARP, contains, first, lanes_where, members};
use crate::memory::Global;
use crate::program::{Collective, CollectiveKind as Kind, Op};
use crate::{Divergence, Use};

const STEPS: u64 = 16;

/// The operands of the lanes that take part, whichever path each is on.
struct Participants {
    lanes: Mask,
    masks: Lanes,
    operands: [Element; 3],
}

/// One lane's result.
struct Received {
    value: u64,
    /// The second result, which is a predicate.
    flag: bool,
    undefined: Option<(u64, Origin)>,
}

impl<'a> Block<'a> {
    pub fn arrive(
        &mut self,
        collective: &Collective,
        path: &mut Path,
        lanes: Mask,
        global: &Global,
    ) -> Step {
        let masks = self.defined(&collective.mask, Use::Condition, path, lanes, global).0;
        if let Some(lane) = members(lanes).find(|&lane| !contains(masks[lane] as Mask, lane)) {
            return self.diverged(Divergence::NotInMask, path.at(lane), None);
        }
        // A lane that names another must pass the same mask as that one does.
        let mut pending = lanes;
        while pending != 0 {
            let (lane, mask) = (first(pending), masks[first(pending)]);
            let alike = lanes & lanes_where(|other| masks[other] == mask);
            if let Some(other) = members(mask as Mask & lanes & !alike).next() {
                return self.diverged(Divergence::MasksDiffer, path.at(lane), Some(path.at(other)));
            }
            pending &= !alike;
        }
        let awaited = self.warps[path.warp].live & !lanes;
        if members(lanes).all(|lane| masks[lane] as Mask & awaited == 0) {
            self.meet(&[(path, collective, lanes)]);
        } else {
            self.warps[path.warp].at_collective.push(path.split(lanes, path.frame.pc));
        }
        Ok(())
    }

    /// Lets go of one group whose lanes have all arrived, and tells whether there was one.
    pub fn release_collectives(&mut self, warp: usize) -> bool {
        if self.warps[warp].at_collective.is_empty() {
            return false;
        }
        let mut waiting = std::mem::take(&mut self.warps[warp].at_collective);
        let mut wanted = [None; WARP];
        for (path, collective) in self.collectives(&waiting) {
            let mut masks = [0; WARP];
            self.fetch(&collective.mask, path, path.lanes, &mut masks);
            members(path.lanes)
                .for_each(|lane| wanted[lane] = Some((collective.kind, masks[lane] as Mask)));
        }
        let live = self.warps[warp].live;
        let is_complete = |&(kind, mask): &(Kind, Mask)| {
            members(mask & live).all(|lane| wanted[lane] == Some((kind, mask)))
        };
        let group =
            wanted.into_iter().flatten().find(is_complete).map_or(0, |(_, mask)| mask & live);
        if group != 0 {
            let parts = self
                .collectives(&waiting)
                .map(|(path, collective)| (path, collective, path.lanes & group));
            self.meet(&parts.filter(|part| part.2 != 0).collect::<Vec<_>>());
            for path in waiting.iter_mut().filter(|path| path.lanes & group != 0) {
                self.warps[warp].ready.push(path.split(path.lanes & group, path.frame.pc + 1));
            }
            waiting.retain(|path| path.lanes != 0);
        }
        self.warps[warp].at_collective = waiting;
        group != 0
    }

    fn collectives<'p>(
        &self,
        paths: &'p [Path],
    ) -> impl Iterator<Item = (&'p Path, &'a Collective)> + use<'a, 'p> {
        let program = self.program;
        paths.iter().filter_map(move |path| match &program.code[path.frame.pc].op {
            Op::Collective(collective) => Some((path, collective)),
            _ => None,
        })
    }

    fn meet(&mut self, parts: &[(&Path, &Collective, Mask)]) {
        self.record.steps += STEPS * parts.len() as u64;
        let participants = self.gather(parts);
        let (lead, &Collective { kind, .. }, _) = parts[0];
        if kind == Kind::Sync {
            let mut pending = participants.lanes;
            while pending != 0 {
                let group = participants.group_of(first(pending));
                self.clock.sync_lanes(lead.warp, group);
                self.record.steps += STEPS;
                pending &= !group;
            }
            return;
        }
        self.clock.share_flags(lead.warp, participants.lanes);
        for &(path, collective, lanes) in parts {
            let mut results = [Element::ZERO; 2];
            for lane in members(lanes) {
                let received = match kind {
                    Kind::ShuffleUp | Kind::ShuffleDown | Kind::ShuffleXor | Kind::ShuffleIndex => {
                        participants.shuffle(kind, lane, path)
                    }
                    _ => participants.combine(kind, lane),
                };
                results[0].values[lane] = received.value & u64::from(u32::MAX);
                results[1].values[lane] = received.flag.into();
                if let Some((bits, origin)) = received.undefined {
                    results[0].undefined.mark(lane, bits, origin);
                }
            }
            for (&target, result) in collective.to.iter().zip(&results) {
                self.assign(target, path, lanes, &result.values, &result.undefined);
            }
        }
    }

    fn gather(&self, parts: &[(&Path, &Collective, Mask)]) -> Participants {
        let mut all = Participants { lanes: 0, masks: [0; WARP], operands: [Element::ZERO; 3] };
        let mut values = [0; WARP];
        for &(path, collective, lanes) in parts {
            all.lanes |= lanes;
            self.fetch(&collective.mask, path, lanes, &mut values);
            members(lanes).for_each(|lane| all.masks[lane] = values[lane]);
            for (operand, source) in all.operands.iter_mut().zip(&collective.from) {
                let undefined = self.fetch(source, path, lanes, &mut values);
                members(lanes).for_each(|lane| operand.values[lane] = values[lane]);
                for lane in members(undefined.lanes()) {
                    operand.undefined.copy_lane(lane, &undefined);
                }
            }
        }
        all
    }
}

/// The lane whose value a shuffle gives to `lane`, unless that is out of range.
pub(crate) fn source_lane(kind: Kind, lane: usize, distance: u64, control: u64) -> Option<usize> {
    let (me, distance, control) = (lane as i64, distance as i64 & 31, control as i64);
    let segment = control >> 8 & 31;
    let bound = me & segment | control & 31 & !segment;
    let source = match kind {
        Kind::ShuffleUp => me - distance,
        Kind::ShuffleDown => me + distance,
        Kind::ShuffleXor => me ^ distance,
        _ => me & segment | distance & !segment,
    };
    let in_range = if kind == Kind::ShuffleUp { source >= bound } else { source <= bound };
    in_range.then_some(source as usize)
}

impl Participants {
    fn group_of(&self, lane: usize) -> Mask {
        self.masks[lane] as Mask & self.lanes
    }

    /// The flag tells whether the source lane was in range.
    fn shuffle(&self, kind: Kind, lane: usize, path: &Path) -> Received {
        let [data, distances, controls] = &self.operands;
        let source = source_lane(kind, lane, distances.values[lane], controls.values[lane]);
        let (in_range, source) = (source.is_some(), source.unwrap_or(lane));

        let steering = distances.undefined.of(lane).or(controls.undefined.of(lane));
        let absent = (!contains(self.group_of(lane), source)).then(|| Origin::Shuffle {
            pc: path.frame.pc as u32,
            thread: path.thread(lane) as u16,
        });
        let all_undefined = steering.map(|(_, origin)| origin).or(absent);
        let undefined =
            all_undefined.map(|origin| (u64::MAX, origin)).or(data.undefined.of(source));
        Received { value: data.values[source], flag: in_range, undefined }
    }

    /// A vote, a match, a reduction or an election.
    fn combine(&self, kind: Kind, lane: usize) -> Received {
        let (group, Element { values, undefined }) = (self.group_of(lane), &self.operands[0]);
        let true_votes = || group & lanes_where(|other| values[other] != 0);
        let alike = group & lanes_where(|other| values[other] == values[lane]);
        let value = match kind {
            Kind::All => (true_votes() == group).into(),
            Kind::Any => (true_votes() != 0).into(),
            Kind::Uniform => (alike == group).into(),
            Kind::Ballot => true_votes().into(),
            Kind::Reduce(fold) => members(group)
                .map(|other| values[other])
                .reduce(|a, b| fold.apply(a, b))
                .unwrap_or(0),
            Kind::Elect => first(group) as u64,
            Kind::MatchAll if alike != group => 0,
            _ => alike.into(),
        };
        let flag = if kind == Kind::Elect { lane == first(group) } else { alike == group };

        let undefined_lanes = undefined.lanes() & group;
        let bits = if kind == Kind::Ballot { undefined_lanes.into() } else { u64::MAX };
        let cause = members(undefined_lanes).find_map(|other| undefined.of(other));
        Received { value, flag, undefined: cause.map(|(_, origin)| (bits, origin)) }
    }
}
