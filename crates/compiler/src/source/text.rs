//! Turns a file, however it was saved, into plain text. This is the only place that reads one.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

/// The largest source file, and the most that its headers may add.
pub const SOURCE_BYTES: usize = 256 << 10;

/// Reads and [`decode`]s a regular file of at most `limit` bytes.
pub fn read_text(path: &Path, limit: usize) -> Result<String> {
    let read = || {
        // Opening a pipe or a device could wait for ever.
        ensure!(path.metadata()?.is_file(), "it is not a regular file");
        let mut bytes = Vec::new();
        File::open(path)?.take(limit as u64 + 1).read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() <= limit,
            "it is over the size limit of {} KiB; keep only the kernel",
            limit >> 10
        );
        decode(&bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Accepts the encodings that a browser does, with any line endings, and undoes a web page's
/// typography.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    let text = detector.guess(None, Utf8Detection::Allow).decode(bytes).0;
    ensure!(!text.contains('\0'), "it holds binary data; save it as plain text, in UTF-8");
    let text = text.trim_end_matches('\u{1a}').replace("\r\r\n", "\n").replace("\r\n", "\n");
    Ok(text.chars().filter_map(plain).collect())
}

fn plain(character: char) -> Option<char> {
    Some(match character {
        '\r' => '\n',
        '\n' | '\t' => character,
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => return None,
        '“' | '”' => '"',
        '‘' | '’' => '\'',
        '−' | '–' | '‑' => '-',
        _ if character.is_whitespace() => ' ',
        _ => character,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "// é\nextern \"C\" int a = 1 - 2;\n";

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        let utf16 =
            |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
        let with_mark = format!("\u{feff}{CLEAN}");
        let files: [Vec<u8>; 8] = [
            with_mark.clone().into(),
            CLEAN.replace('\n', "\r\n").into(),
            CLEAN.replace('\n', "\r").into(),
            utf16(&with_mark, u16::to_le_bytes),
            utf16(&with_mark, u16::to_be_bytes),
            b"// \xe9\nextern\xa0\"C\" int a = 1 - 2;\n".into(),
            "// é\nextern\u{a0}“C” int\u{200b} a = 1 − 2;\n".into(),
            format!("{CLEAN}\u{1a}").into(),
        ];
        for file in files {
            assert_eq!(decode(&file).unwrap(), CLEAN, "{file:?}");
        }
    }

    #[test]
    fn binary_data_is_named_as_such() {
        assert!(decode(b"\x7fELF\x02\x01\x01\0\0").unwrap_err().to_string().contains("binary"));
    }
}
