//! A whole file's bytes as text, however it was saved.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

/// Without its byte-order mark.
pub(crate) fn decode(bytes: &[u8]) -> String {
    let (text, _) = encoding_of(bytes).decode_with_bom_removal(bytes);
    text.into_owned()
}

pub(crate) fn encoding_of(bytes: &[u8]) -> &'static Encoding {
    if let Some((marked, _)) = Encoding::for_bom(bytes) {
        return marked;
    }
    // The detector would say the same, a hundred times more slowly.
    if str::from_utf8(bytes).is_ok() {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Allow)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_editors_save() {
        assert_eq!(decode("\u{feff}größe".as_bytes()), "größe");
        assert_eq!(decode(b"\xff\xfea\0\xe9\0"), "aé");
        assert_eq!(decode(b"# caf\xe9 \x96 gr\xf6\xdfe"), "# café – größe");
        assert_eq!(decode(&encoding_rs::GBK.encode("# 训练模型并保存权重").0), "# 训练模型并保存权重");
    }
}
