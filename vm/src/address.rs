//! The spelling of addresses, for those who take one apart.

/// The characters with which a part of an address can end.
pub const JOINTS: [char; 6] = ['/', '[', '#', '@', '~', ':'];

/// An address without a last `~2`, `@2` or `#2`.
pub fn without_number(address: &str, mark: char) -> &str {
    let stem = address.trim_end_matches(|c: char| c.is_ascii_digit());
    stem.strip_suffix(mark).filter(|_| stem.len() < address.len()).unwrap_or(address)
}

/// The address of the first attempt.
pub fn first_attempt(address: &str) -> &str {
    without_number(address, '~')
}
