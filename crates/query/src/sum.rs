//! Exact sums. Integers add as integers, and 0.1 and 0.2 make 0.3.

use bigdecimal::{BigDecimal, ToPrimitive, Zero};
use stratigraph_model::{OwnedValue, ValueType};

use crate::compare::plain_number;

#[derive(Clone, Debug, Default)]
pub struct Sum {
    /// How many numbers it has.
    pub count: usize,
    /// Of those that fit 64 bits, which is the usual case and needs no allocation.
    integers: i128,
    others: BigDecimal,
}

/// An item that cannot be added.
pub struct NoNumber;

impl Sum {
    /// Adds it so many `times`. A blank text is no value.
    pub(crate) fn add(&mut self, item: &str, times: u64) -> Result<(), NoNumber> {
        match item.trim() {
            "" => return Ok(()),
            text if let (Ok(integer), 1) = (text.parse::<i64>(), times) => self.integers += i128::from(integer),
            text => self.others += decimal(text).ok_or(NoNumber)? * BigDecimal::from(times),
        }
        self.count = self.count.saturating_add(times as usize);
        Ok(())
    }

    /// `None` if it has no number.
    pub fn exact(&self) -> Option<BigDecimal> {
        (self.count > 0).then(|| &self.others + self.integers)
    }

    /// All its digits.
    pub fn text(&self) -> Option<String> {
        match self.others.is_zero() {
            true => (self.count > 0).then(|| self.integers.to_string()),
            false => Some(self.exact()?.normalized().to_plain_string()),
        }
    }

    /// `None` also if it is too large for a double.
    pub fn nearest(&self) -> Option<f64> {
        self.text()?.parse().ok().filter(|it: &f64| it.is_finite())
    }

    pub fn average(&self) -> Option<f64> {
        (self.exact()? / BigDecimal::from(self.count as u64)).with_prec(DOUBLE_DIGITS).to_f64()
    }

    /// As a table's cell. A whole number beyond 64 bits is text, as JSON and workbooks would round it.
    pub(crate) fn value(&self) -> Option<OwnedValue> {
        let text = self.text()?;
        let kind = match text.parse::<i64>() {
            Ok(_) => ValueType::Integer,
            Err(_) if text.contains('.') => ValueType::Double,
            Err(_) => ValueType::Text,
        };
        Some(OwnedValue { kind, is_array: false, values: vec![text] })
    }
}

const DOUBLE_DIGITS: u64 = 17;

fn decimal(text: &str) -> Option<BigDecimal> {
    let plain = plain_number(text)?;
    // As a double, `1e-999999999` is 0. Written out, it would take a gigabyte.
    match plain.contains(['e', 'E']) {
        true => plain.parse::<f64>().ok()?.to_string().parse().ok(),
        false => plain.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_have_no_noise() {
        for (items, expected) in [
            (&["10000000000000000", "1"][..], "10000000000000001"),
            (&["0.1", "0.2", " "], "0.3"),
            (&["512", "1,024.0", "2 048"], "3584"),
            (&["9223372036854775807", "18446744073709551615"], "27670116110564327422"),
            (&["1e3", "-0.50", "1e-999999999", ".5", "+5."], "1005"),
        ] {
            let mut sum = Sum::default();
            assert!(items.iter().all(|item| sum.add(item, 1).is_ok()), "{items:?}");
            assert_eq!(sum.text().as_deref(), Some(expected));
        }
        assert!(["n/a", "1,500", "8 GB", "1e999"].iter().all(|item| Sum::default().add(item, 1).is_err()));
    }
}
