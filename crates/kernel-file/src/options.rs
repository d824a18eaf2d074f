//! The options of a check that mean the same in a terminal and in a page.

use anyhow::{Context, Result, anyhow};
use clap::{Args, Command, FromArgMatches};
use launch::{Launch, Shape};
use simulator::Order;

/// What to check, and how.
#[derive(Debug, Clone, Args)]
#[group(skip)]
pub struct Options {
    /// All that a launch line may say too.
    #[command(flatten)]
    pub launch: Launch,
    /// The input matrix, or a vector's length [default: the file's own, or else several]
    #[arg(long, value_name = "N|ROWSxCOLS", allow_negative_numbers = true)]
    pub size: Option<Shape>,
    /// Run blocks and warps in this order only: forward, reverse, or a seed such as 1
    #[arg(long, value_name = "ORDER")]
    pub order: Option<Order>,
}

/// Reads options from one line of text, as a shell would split it.
pub fn read_options<T: Args + FromArgMatches>(line: &str) -> Result<T> {
    let words = shlex::split(line).context("a quote in the options is never closed")?;
    let parser = Command::new("check").no_binary_name(true).disable_help_flag(true);
    let matches = T::augment_args(parser).try_get_matches_from(words);
    matches.and_then(|matches| T::from_arg_matches(&matches)).map_err(|error| {
        // The later lines are about the usage of a command.
        let error = error.to_string();
        anyhow!("{}", error.lines().next().unwrap_or_default().trim_start_matches("error: "))
    })
}
