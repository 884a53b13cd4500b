//! Names that people and other tools spell in more than one way.

use itertools::Itertools;
use strum::VariantArray;

use crate::quoted;

/// A name in lower case, and without anything but its letters and digits.
pub fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// `MaxCPUSpeed` and `max-cpu speed` both give `max_cpu_speed`.
pub fn snake_case(text: &str) -> String {
    let mut spaced = String::new();
    for (before, letter, after) in format!(" {text} ").chars().tuple_windows() {
        let starts_word = before.is_ascii_lowercase() || before.is_ascii_alphanumeric() && after.is_ascii_lowercase();
        spaced.extend((letter.is_ascii_uppercase() && starts_word).then_some(' '));
        spaced.push(letter.to_ascii_lowercase());
    }
    spaced.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).join("_")
}

/// The variant with this name, in any letter case and with any underscores.
pub fn parse_variant<T: VariantArray + Copy + Into<&'static str>>(text: &str) -> Result<T, String> {
    let letters = || text.bytes().filter(|byte| *byte != b'_').map(|byte| byte.to_ascii_lowercase());
    let variants = || T::VARIANTS.iter().copied();
    let is_exact = |variant: &T| (*variant).into() == text;
    let is_alike = |variant: &T| (*variant).into().bytes().map(|byte| byte.to_ascii_lowercase()).eq(letters());
    (variants().find(is_exact).or_else(|| variants().find(is_alike)))
        .ok_or_else(|| format!("{} is not one of {}", quoted(text), variants().map(Into::<&str>::into).join(", ")))
}
