//! How large each generation should be, going by what its collections cost.

use std::time::{Duration, Instant};

const MIB: usize = 1 << 20;
/// Eden starts within the cache.
const FIRST_EDEN: usize = MIB;
/// While most of eden survives, a larger one saves little, unless what is promoted soon dies.
const FIRST_EDEN_OF_SURVIVORS: usize = 16 * MIB;
const FIRST_HEADROOM: usize = 32 * MIB;
/// A space doubles when collecting it takes more than one part in this many of the time.
const YOUNG_OVERHEAD: u32 = 40;
const FULL_OVERHEAD: u32 = 20;
/// Eden halves after this many collections in a row that took under an eighth of that share.
const IDLE_COLLECTIONS: u32 = 8;
/// What the kernel takes to supply a mebibyte. Eden grows only once its pauses have cost as much.
const FRESH_MEMORY: Duration = Duration::from_micros(400);
/// A large old generation is collected now and then anyway, to give back what has died.
const STALE_AFTER: Duration = Duration::from_secs(10);
const STALE_OVERHEAD: u32 = 100;

pub(super) struct Sizing {
    pub eden: usize,
    pub max_eden: usize,
    /// A young object that has survived this many collections is promoted at the next.
    pub tenure: u32,
    /// The most live data that the old generation may hold.
    pub capacity: usize,
    /// The old generation is collected when it holds more than this.
    pub threshold: usize,
    eden_of_survivors: usize,
    /// Of the young collections since eden last changed.
    pauses: Duration,
    idle_collections: u32,
    headroom: usize,
    /// What the last full collection left, and how long it took.
    live: usize,
    full_pause: Duration,
    last_young: Instant,
    last_full: Instant,
}

impl Sizing {
    pub fn new(max_eden: usize, capacity: usize) -> Self {
        Self {
            eden: FIRST_EDEN.min(max_eden),
            max_eden,
            tenure: 2,
            capacity,
            threshold: FIRST_HEADROOM.min(capacity),
            eden_of_survivors: FIRST_EDEN_OF_SURVIVORS,
            pauses: Duration::ZERO,
            idle_collections: 0,
            headroom: FIRST_HEADROOM,
            live: 0,
            full_pause: Duration::ZERO,
            last_young: Instant::now(),
            last_full: Instant::now(),
        }
    }

    fn resize_eden(&mut self, size: usize) {
        self.eden = size.max(FIRST_EDEN).min(self.max_eden);
        (self.pauses, self.idle_collections) = (Duration::ZERO, 0);
    }

    pub fn after_young(&mut self, pause: Duration, survived: usize) {
        let period = std::mem::replace(&mut self.last_young, Instant::now()).elapsed();
        // Copying what goes on living more than once is wasted.
        self.tenure = match survived * 8 / self.eden {
            0 => 2,
            1..4 => 1,
            4.. => 0,
        };
        self.pauses += pause;
        let is_idle = pause * YOUNG_OVERHEAD * 8 < period;
        self.idle_collections = if is_idle {
            self.idle_collections + 1
        } else {
            0
        };
        let would_help = survived < self.eden / 4 || self.eden < self.eden_of_survivors;
        let is_paid_for = self.pauses > FRESH_MEMORY * (self.eden / MIB) as u32;
        if pause * YOUNG_OVERHEAD > period && would_help && is_paid_for {
            self.resize_eden(self.eden * 2);
        } else if self.idle_collections == IDLE_COLLECTIONS {
            self.resize_eden(self.eden / 2);
        }
    }

    pub fn is_full_due(&self, old: usize) -> bool {
        let patience = STALE_AFTER.max(self.full_pause * STALE_OVERHEAD);
        old > self.threshold || old > 2 * FIRST_HEADROOM && self.last_full.elapsed() > patience
    }

    /// The old generation held `before`, and now holds `live`.
    pub fn after_full(&mut self, pause: Duration, before: usize, live: usize) {
        let period = std::mem::replace(&mut self.last_full, Instant::now()).elapsed();
        let (promoted, freed) = (
            before.saturating_sub(self.live),
            before.saturating_sub(live),
        );
        if live < self.live / 4 {
            self.headroom = FIRST_HEADROOM;
            self.eden_of_survivors = FIRST_EDEN_OF_SURVIVORS;
            self.resize_eden(self.eden.min(live.next_power_of_two()));
        } else if pause * FULL_OVERHEAD > period {
            self.headroom = (self.headroom * 2).min(FIRST_HEADROOM * 4 + live / 2);
            if freed > promoted / 2 && self.eden_of_survivors < live * 2 {
                self.eden_of_survivors *= 2;
            }
        }
        // While the program only builds up its data, collections find nothing.
        let growth = if freed < promoted / 8 { live } else { live / 2 };
        self.threshold = (live + self.headroom.max(growth)).min(self.capacity);
        (self.live, self.full_pause) = (live, pause);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_secs(1);

    #[test]
    fn eden_grows_while_that_helps_and_shrinks_with_the_live_data() {
        let mut sizing = Sizing::new(256 * MIB, 4096 * MIB);
        (0..20).for_each(|_| sizing.after_young(LONG, sizing.eden));
        assert_eq!((sizing.eden, sizing.tenure), (FIRST_EDEN_OF_SURVIVORS, 0));
        (0..20).for_each(|_| sizing.after_young(LONG, MIB));
        assert_eq!((sizing.eden, sizing.tenure), (256 * MIB, 2));
        sizing.after_full(LONG, 1000 * MIB, 1000 * MIB);
        assert_eq!(sizing.threshold, 2000 * MIB);
        sizing.after_full(LONG, 1000 * MIB, 3 * MIB);
        assert_eq!((sizing.eden, sizing.threshold), (4 * MIB, 35 * MIB));
    }
}
