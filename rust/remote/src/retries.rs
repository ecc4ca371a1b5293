//! When a request is made again.

use std::time::Duration;

use crate::fault::Fault;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);

/// The attempts at one range. `object_store`'s own retries know no `Retry-After`, and resume only a body with an ETag.
pub struct Retries {
    allowed: u32,
    made: u32,
    has_timed_out: bool,
}

impl Retries {
    pub fn new(allowed: u32) -> Self {
        Self { allowed, made: 0, has_timed_out: false }
    }

    /// How long to wait before the next attempt, or the fault to report if there is to be none.
    pub fn pause_after(&mut self, fault: Fault) -> Result<Duration, Fault> {
        if !fault.may_pass() {
            return Err(fault);
        }
        // Each timeout is a long wait already, so only one is forgiven.
        let is_timeout = matches!(fault, Fault::Timeout(_));
        if self.made == self.allowed || (is_timeout && self.has_timed_out) {
            return Err(if self.made == 0 {
                fault
            } else {
                Fault::Repeated(fault.into(), self.made.saturating_add(1))
            });
        }
        let asked = if let Fault::Status { retry_after: Some(asked), .. } = fault { asked } else { Duration::ZERO };
        if asked > LONGEST_RETRY_AFTER {
            return Err(Fault::Lasting(format!("{fault}, and asks to wait for {} s", asked.as_secs())));
        }
        let pause = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(self.made)).min(LONGEST_PAUSE);
        self.made += 1;
        self.has_timed_out |= is_timeout;
        // Requests that failed together should not come back together.
        Ok(pause.mul_f64(1.0 - fastrand::f64() / 2.0).max(asked))
    }
}

#[cfg(test)]
mod tests {
    use http::StatusCode;

    use super::*;

    #[test]
    fn pauses_double_up_to_a_limit() {
        let mut retries = Retries::new(40);
        for milliseconds in [100, 200, 400, 800, 1600, 3200, 6400].into_iter().chain([10_000; 33]) {
            let longest = Duration::from_millis(milliseconds);
            assert!((longest / 2..=longest).contains(&retries.pause_after(Fault::ShortBody).unwrap()));
        }
        assert_eq!(
            retries.pause_after(Fault::ShortBody).unwrap_err().to_string(),
            "the reply ended early (41 attempts)"
        );
    }

    #[test]
    fn the_server_can_ask_for_a_longer_pause() {
        let retry_after = Some(Duration::from_secs(7));
        let fault = Fault::Status { status: StatusCode::TOO_MANY_REQUESTS, retry_after };
        assert_eq!(Retries::new(1).pause_after(fault).ok(), retry_after);
    }

    #[test]
    fn one_timeout_is_forgiven() {
        let mut retries = Retries::new(5);
        assert!(retries.pause_after(Fault::Timeout(Duration::ZERO)).is_ok());
        assert!(retries.pause_after(Fault::ShortBody).is_ok());
        assert!(retries.pause_after(Fault::Timeout(Duration::ZERO)).is_err());
    }
}
