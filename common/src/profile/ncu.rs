//! Runs Nsight Compute and reads what it prints.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use compiler::toolkit;

/// One launch's value for each metric.
pub type Metrics = BTreeMap<String, f64>;

/// Metrics that RTX 50 cards know by another name: the name that is stored, and theirs.
const RENAMED: [(&str, &str); 2] = [
    ("dram__bytes_read.sum", "dram__bytes_op_read.sum"),
    ("dram__bytes_write.sum", "dram__bytes_op_write.sum"),
];

/// An installed Nsight Compute.
pub struct Ncu {
    path: PathBuf,
    /// Its release.
    pub version: String,
}

impl Ncu {
    /// Looks on the path, and in the CUDA toolkits.
    pub fn find() -> Result<Self> {
        let in_toolkits = toolkit::toolkit_roots().into_iter().map(|root| root.join("bin/ncu"));
        let candidates = which::which("ncu")
            .into_iter()
            .chain(in_toolkits)
            .chain(toolkit::matching("/opt/nvidia/nsight-compute/*/ncu"));
        // Other programs go by this name too.
        let probe = |path: PathBuf| {
            let output = Command::new(&path).arg("--version").stdin(Stdio::null()).output().ok()?;
            let (_, banner) = str::from_utf8(&output.stdout).ok()?.split_once("Nsight Compute")?;
            let (_, version) = banner.split_once("Version ")?;
            Some(Self { path, version: version.split_whitespace().next()?.into() })
        };
        candidates
            .into_iter()
            .find_map(probe)
            .context("Nsight Compute (ncu) is not installed; it comes with the CUDA toolkit")
    }

    /// The metrics of every kernel that `program` launches, in order. Clocks are left as they are.
    pub fn measure<'a>(&self, metrics: &[&'a str], program: &Command) -> Result<Vec<Metrics>> {
        let launches = self.run(metrics, program);
        let their_name = |metric: &&'a str| {
            RENAMED.iter().find(|pair| pair.0 == *metric).map_or(*metric, |pair| pair.1)
        };
        let renamed: Vec<_> = metrics.iter().map(their_name).collect();
        // A metric that the card lacks gives an error or no value, depending on the release.
        let has_them = |launches: &Vec<Metrics>| {
            launches.iter().any(|launch| launch.contains_key(RENAMED[0].0))
        };
        if renamed == metrics || launches.as_ref().is_ok_and(has_them) {
            return launches;
        }
        self.run(&renamed, program).or(launches)
    }

    fn run(&self, metrics: &[&str], program: &Command) -> Result<Vec<Metrics>> {
        let output = Command::new(&self.path)
            .args([
                "--csv",
                "--print-units",
                "base",
                "--clock-control",
                "none",
                "--metrics",
                &metrics.join(","),
            ])
            .arg(program.get_program())
            .args(program.get_args())
            .env("LC_ALL", "C")
            .stdin(Stdio::null())
            .output()
            .with_context(|| format!("cannot run {}", self.path.display()))?;
        parse(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat()))
    }
}

fn parse(printed: &str) -> Result<Vec<Metrics>> {
    ensure!(
        !printed.contains("ERR_NVGPUCTRPERM"),
        "Nsight Compute has no permission to read the counters; run as an administrator, \
         or see developer.nvidia.com/ERR_NVGPUCTRPERM"
    );
    if let Some(error) =
        printed.lines().find(|line| line.starts_with("==ERROR==") || line.starts_with("error:"))
    {
        bail!("Nsight Compute failed: {}", error.trim_start_matches("==ERROR== "));
    }
    #[derive(serde::Deserialize)]
    struct Row {
        #[serde(rename = "ID")]
        launch: usize,
        #[serde(rename = "Metric Name")]
        metric: String,
        #[serde(rename = "Metric Value")]
        value: String,
    }
    let table: Vec<_> = printed.lines().filter(|line| line.starts_with('"')).collect();
    let mut launches = BTreeMap::<_, Metrics>::new();
    for row in csv::Reader::from_reader(table.join("\n").as_bytes()).deserialize() {
        let Row { launch, metric, value } =
            row.context("Nsight Compute's output was not understood")?;
        let metric =
            RENAMED.iter().find(|pair| pair.1 == metric).map_or(metric, |pair| pair.0.into());
        // A metric that this card lacks reads "n/a".
        launches
            .entry(launch)
            .or_default()
            .extend(value.replace(',', "").parse().ok().map(|value| (metric, value)));
    }
    Ok(launches.into_values().collect())
}

impl Display for Ncu {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "Nsight Compute {} at {}", self.version, self.path.display())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_gathered_by_launch() {
        let printed = "==PROF== Connected\n\
            \"ID\",\"Kernel Name\",\"Metric Name\",\"Metric Value\"\n\
            \"0\",\"copy\",\"a\",\"32,768\"\n\"0\",\"copy\",\"b\",\"n/a\"\n\
            \"1\",\"transpose\",\"a\",\"1.5\"\n";
        let only = |value| Metrics::from([("a".into(), value)]);
        assert_eq!(parse(printed).unwrap(), [only(32768.0), only(1.5)]);
    }

    #[cfg(unix)]
    #[test]
    fn a_card_with_the_newer_names_is_asked_again_with_those() {
        use std::os::unix::fs::PermissionsExt;
        let folder = tempfile::tempdir().unwrap();
        let ncu = Ncu { path: folder.path().join("ncu"), version: String::new() };
        let script = r#"#!/bin/sh
            echo '"ID","Metric Name","Metric Value"'
            case "$*" in
                *op_read*) echo '"0","dram__bytes_op_read.sum","7"';;
                *) echo '"0","dram__bytes_read.sum","n/a"';;
            esac"#;
        std::fs::write(&ncu.path, script).unwrap();
        std::fs::set_permissions(&ncu.path, PermissionsExt::from_mode(0o755)).unwrap();
        let launches = ncu.measure(&["dram__bytes_read.sum"], &Command::new("program")).unwrap();
        assert_eq!(launches, [Metrics::from([("dram__bytes_read.sum".into(), 7.0)])]);
    }

    #[test]
    fn forbidden_counters_are_named_as_the_cause() {
        let error =
            parse("==ERROR== ERR_NVGPUCTRPERM - The user does not have permission").unwrap_err();
        assert!(error.to_string().contains("no permission"));
    }
}
