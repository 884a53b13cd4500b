//! Tells a secret by its name. What a CMDB stores, many may read, and its history keeps.

/// In lower case and without punctuation, so that `apikey` is the end of `API_KEY` and of `stripeApiKey`.
const ENDINGS: &[&str] = &[
    "password",
    "passwd",
    "pwd",
    "passphrase",
    "passcode",
    "passwordhash",
    "secret",
    "secretkey",
    "secretstring",
    "secretvalue",
    "token",
    "credential",
    "authorization",
    "apikey",
    "accesskey",
    "accountkey",
    "authkey",
    "encryptionkey",
    "masterkey",
    "privatekey",
    "privatekeypem",
    "recoverykey",
    "sessionkey",
    "sharedkey",
    "signingkey",
    "psk",
    "connectionstring",
    "snmpcommunity",
];
const LONGEST_ENDING: usize = 16;

/// Whether the name ends in a word such as password, or in its plural. A number after it does not count.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.trim_end_matches(|letter: char| !letter.is_alphabetic());
    if ends_with_the_word_pass(name) {
        return true;
    }
    let name = name.strip_suffix(['s', 'S']).unwrap_or(name);
    // This runs for each field of each record, so it allocates nothing.
    let backwards = name.bytes().rev().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase());
    let mut last_letters = [0; LONGEST_ENDING];
    for (place, letter) in last_letters.iter_mut().rev().zip(backwards) {
        *place = letter;
    }
    ENDINGS.iter().any(|ending| last_letters.ends_with(ending.as_bytes()))
}

/// As in `db_pass` and `dbPass`, and not in `bypass`.
fn ends_with_the_word_pass(name: &str) -> bool {
    let is_apart = |start: &str| !start.ends_with(char::is_alphabetic);
    name.ends_with("Pass") || ["pass", "PASS"].iter().any(|word| name.strip_suffix(word).is_some_and(is_apart))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_ending_is_found_in_a_long_name() {
        for ending in ENDINGS {
            assert!(is_secret_name(&format!("the_billing_database_{ending}")), "{ending}");
        }
    }

    #[test]
    fn only_the_end_of_a_name_counts() {
        for name in ["password", "PGPASSWORD", "Admin password 2", "clientSecret", "api-keys", "auth.TOKEN", "wifi_psk"]
        {
            assert!(is_secret_name(name), "{name}");
        }
        for name in ["db_pass", "dbPass", "MYSQL_PWD", "Authorization"] {
            assert!(is_secret_name(name), "{name}");
        }
        for name in
            ["bypass", "secretName", "token_type", "password_changed_at", "key", "public_key", "AccessKeyId", "", "s"]
        {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
