//! Every variant must be exact and free of faults.

common::episode_tests!(episode10_released::EPISODE);
