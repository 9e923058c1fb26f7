//! PNG output: the SVG, rasterised by resvg.
//!
//! Text is set in an embedded Noto Sans (Latin, Greek and Cyrillic; © Google, Apache License 2.0),
//! so a picture is the same on every machine. The system's fonts are read only for other characters.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{self, Font, FontData, FontKey, FontResolver, FontdbResolver, fontdb};

use crate::Figure;

/// 1800 pixels across: 300 dots per inch at 6 inches.
const ZOOM: f32 = 2.5;
const EMBEDDED: FontKey = FontKey(u64::MAX);

/// A figure as a PNG image.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Png {
    /// The file's contents.
    pub bytes: Vec<u8>,
    /// Characters that no installed font has, and which show as boxes: worth a warning.
    pub missing_characters: Vec<char>,
}

/// The rasteriser or the PNG encoder failed.
#[derive(Clone, Debug)]
pub struct PngError(String);

impl std::fmt::Display for PngError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the plot could not be made into a PNG ({}); try SVG", self.0)
    }
}

impl std::error::Error for PngError {}

impl Figure {
    /// The picture of [`svg`](Self::svg) as a PNG image, 1800 pixels wide.
    ///
    /// # Errors
    ///
    /// If the rasteriser or the encoder fails. No data or text is known to make them.
    pub fn png(&self) -> Result<Png, PngError> {
        let fonts = Fonts { system: FontdbResolver::new(system_fonts), missing: Mutex::default() };
        let resolvers = usvg::Resolvers { font: &fonts, ..Default::default() };
        let tree = usvg::Tree::from_str(&self.svg(), &usvg::Options::default(), &resolvers)
            .map_err(|error| PngError(error.to_string()))?;
        let pixels = |length: f32| (length * ZOOM) as u32;
        let mut image = Pixmap::new(pixels(tree.size().width()), pixels(tree.size().height()))
            .ok_or_else(|| PngError("the image has no area".into()))?;
        resvg::render(&tree, Transform::from_scale(ZOOM, ZOOM), &mut image.as_mut());
        let bytes = image.encode_png().map_err(|error| PngError(error.to_string()))?;
        let missing = fonts.missing.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(Png { bytes, missing_characters: missing.iter().copied().collect() })
    }
}

struct Fonts {
    /// Loads on first use.
    system: FontdbResolver,
    missing: Mutex<BTreeSet<char>>,
}

impl FontResolver for Fonts {
    fn select_font(&self, _: &Font) -> Option<FontKey> {
        Some(EMBEDDED)
    }

    fn select_fallback(&self, c: char, font: &Font, used: &[FontKey]) -> Option<FontKey> {
        let used = [&[self.system.select_font(font)?], used].concat();
        let found = self.system.select_fallback(c, font, &used);
        if found.is_none() {
            self.missing.lock().unwrap_or_else(PoisonError::into_inner).insert(c);
        }
        found
    }

    fn load(&self, key: FontKey) -> Option<FontData> {
        match key {
            EMBEDDED => Some(FontData::new(ttf_noto_sans::REGULAR, 0)),
            _ => self.system.load(key),
        }
    }
}

/// The embedded font, then the system's. Fallback takes the first face that has the character, so
/// upright sans-serif faces of normal weight come first.
fn system_fonts() -> fontdb::Database {
    let mut installed = fontdb::Database::new();
    installed.load_system_fonts();
    let mut faces: Vec<_> = installed.faces().cloned().collect();
    faces.sort_by_cached_key(|face| {
        let name = &face.post_script_name;
        (
            name.contains("LastResort"),
            face.style != fontdb::Style::Normal,
            face.weight.0.abs_diff(fontdb::Weight::NORMAL.0),
            !name.contains("Sans") || name.contains("Mono"),
            // Of the regional forms of Chinese characters, the simplified.
            !name.contains("CJKsc"),
            name.clone(),
        )
    });
    let mut ordered = fontdb::Database::new();
    ordered.load_font_data(ttf_noto_sans::REGULAR.to_vec());
    for face in faces {
        ordered.push_face_info(face);
    }
    ordered
}
