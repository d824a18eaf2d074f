//! Works out which unwritten bytes the host has written.
//!
//! In the program they hold a rare pattern, but a store may give them that very value. So each store
//! that is seen there also leaves a mark. `shim/marks.h` is the other end.

use std::ops::Range;

use simulator::Buffer;

use super::{Kind, Memory};
use crate::errors::Result;
use crate::host::Host;

/// As a float, half a double or a half it is not a number, as an integer it is rare, and it is no text.
pub(super) const UNWRITTEN: [u8; WORD] = 0xFFFA_FDB3_u32.to_le_bytes();
pub(super) const WORD: usize = 4;

/// Some bytes of one word, with a bit for each.
type Bytes = u8;
const WHOLE_WORD: Bytes = 0b1111;

/// What is known of one word.
#[derive(Clone, Copy, Default)]
struct Word {
    /// The bytes that were unwritten when the host got them.
    holes: Bytes,
    changed: Bytes,
    marked: Bytes,
}

impl Word {
    fn has_unseen_store(self) -> bool {
        self.changed & self.holes & !self.marked != 0
    }

    fn has_store(self) -> bool {
        self.changed | self.holes & self.marked != 0
    }

    /// Where stores leave no marks, a value that equals the pattern would look like a hole. So such
    /// a store counts for its whole word, and for the next unless the filling may have ended there.
    fn written(self, neighbours: [Self; 2]) -> Bytes {
        let is_begun = self.has_store() || self.holes != WHOLE_WORD;
        let may_be_filled = neighbours.iter().any(|it| it.has_unseen_store())
            && (is_begun || neighbours.iter().all(|it| it.has_store()));
        let stored =
            if self.has_unseen_store() || may_be_filled { WHOLE_WORD } else { self.marked };
        self.changed | self.holes & stored
    }
}

impl Memory {
    /// The runs that the host has written in a part of a buffer, counted from the start of that part.
    /// It begins with a whole word, and held the bytes `before`.
    pub(super) fn written_by_host(
        &self,
        host: &mut Host,
        (buffer, part): (Buffer, Range<usize>),
        before: &[u8],
        now: &[u8],
    ) -> Result<Vec<Range<usize>>> {
        let has_holes = self.contents.first_unwritten(buffer, part.clone()).is_some();
        if before == now && !has_holes {
            return Ok(Vec::new());
        }
        let holes = self.holes_by_word(buffer, part.clone());
        let marks = match self.marks_address(buffer, &part).filter(|_| has_holes) {
            Some(address) => host.program.read_bytes(address, holes.len())?,
            None => vec![0; holes.len()],
        };
        if before == now && holes.iter().zip(&marks).all(|(holes, marked)| holes & marked == 0) {
            return Ok(Vec::new());
        }
        let changes = before.chunks(WORD).zip(now.chunks(WORD)).map(changed_bytes);
        let words = changes.zip(holes).zip(marks).map(|((changed, holes), marked)| Word {
            holes,
            // Whole words make fewer runs.
            changed: if changed != 0 && holes == 0 { WHOLE_WORD } else { changed },
            marked,
        });
        Ok(written_runs(&words.collect::<Vec<_>>(), part.len()))
    }

    /// Makes the program's marks agree with the holes in a part of a buffer that it has been sent.
    pub(super) fn send_marks(&self, host: &mut Host, buffer: Buffer, part: Range<usize>) -> Result {
        let Some(address) = self.marks_address(buffer, &part) else { return Ok(()) };
        let end = part.end.next_multiple_of(WORD).min(self.contents.len(buffer));
        let words = part.start - part.start % WORD..end;
        if self.contents.first_unwritten(buffer, words.clone()).is_none() {
            return Ok(());
        }
        let (holes, sent) = (self.holes_by_word(buffer, words), by_word([part.clone()], &part));
        let old = host.program.read_bytes(address, holes.len())?;
        let mut new = old.clone();
        for word in (0..new.len()).filter(|&word| holes[word] != 0) {
            // Beside that part the host may have stored something that has not been fetched.
            let kept = old[word] & !sent[word];
            new[word] = kept | WHOLE_WORD & !holes[word];
        }
        // Marks that were never written take no memory.
        let Some(first) = old.iter().zip(&new).position(|(old, new)| old != new) else {
            return Ok(());
        };
        host.program.write(address + first as u64, &new[first..])
    }

    /// The program's own memory has no marks.
    fn marks_address(&self, buffer: Buffer, part: &Range<usize>) -> Option<u64> {
        let has_marks = matches!(self.kind_at(buffer.address())?, Kind::Managed | Kind::Pinned);
        has_marks.then_some((buffer.address() + part.start as u64) / WORD as u64)
    }

    fn holes_by_word(&self, buffer: Buffer, part: Range<usize>) -> Vec<Bytes> {
        by_word(self.unwritten_runs(buffer, part.clone()), &part)
    }
}

/// For each word that a part touches, its bytes that lie in these runs.
fn by_word(runs: impl IntoIterator<Item = Range<usize>>, part: &Range<usize>) -> Vec<Bytes> {
    let first_word = part.start / WORD;
    let mut words = vec![0; part.end.div_ceil(WORD) - first_word];
    for run in runs {
        let whole_start = run.start.next_multiple_of(WORD).min(run.end);
        let whole_end = (run.end - run.end % WORD).max(whole_start);
        words[whole_start / WORD - first_word..whole_end / WORD - first_word].fill(WHOLE_WORD);
        for byte in (run.start..whole_start).chain(whole_end..run.end) {
            words[byte / WORD - first_word] |= 1 << (byte % WORD);
        }
    }
    words
}

fn changed_bytes((before, now): (&[u8], &[u8])) -> Bytes {
    before.iter().zip(now).rev().fold(0, |bytes, (old, new)| bytes << 1 | Bytes::from(old != new))
}

fn written_runs(words: &[Word], len: usize) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut add = |run: Range<usize>| match runs.last_mut() {
        Some(last) if last.end == run.start => last.end = run.end,
        _ => runs.push(run),
    };
    for (index, word) in words.iter().enumerate() {
        let neighbours = [index.wrapping_sub(1), index + 1].map(|it| words.get(it).copied());
        let bytes = index * WORD..len.min((index + 1) * WORD);
        match word.written(neighbours.map(Option::unwrap_or_default)) {
            WHOLE_WORD => add(bytes),
            some => {
                bytes.filter(|it| some >> (it % WORD) & 1 == 1).for_each(|it| add(it..it + 1));
            }
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    /// New memory after some stores. A byte is `c` if it has changed, `m` if it is marked, and `b`
    /// if both. It comes back as `w` if it counts as written.
    fn written(bytes: &str) -> String {
        let words = bytes.split(' ').map(|word| {
            let with = |letters: [char; 2]| {
                word.chars().rev().fold(0, |bits, it| bits << 1 | u8::from(letters.contains(&it)))
            };
            Word { holes: WHOLE_WORD, changed: with(['c', 'b']), marked: with(['m', 'b']) }
        });
        let words: Vec<_> = words.collect();
        let mut shown = vec![b'.'; words.len() * WORD];
        written_runs(&words, shown.len()).into_iter().for_each(|run| shown[run].fill(b'w'));
        shown.chunks(WORD).map(String::from_utf8_lossy).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn stores_that_leave_marks_are_known_to_the_byte() {
        assert_eq!(written("bbb. .bb. mmmm ...m"), "www. .ww. wwww ...w");
        assert_eq!(written("bbbb .... bbbb"), "wwww .... wwww");
    }

    #[test]
    fn a_store_that_leaves_no_mark_is_never_taken_for_a_hole() {
        assert_eq!(written("ccc. .... .b.."), "wwww wwww .w..");
        assert_eq!(written("bbb. cc.."), "wwww wwww");
        assert_eq!(written(".... cccc .... .... cccc ...."), ".... wwww .... .... wwww ....");
    }

    #[test]
    fn runs_become_bits() {
        assert_eq!(by_word([5..6, 7..14, 15..16], &(5..17)), [0b1010, 0b1111, 0b1011, 0]);
    }
}
