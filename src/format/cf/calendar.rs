//! Dates from the times of the CF conventions, such as 36 `hours since 1900-01-01`, in any of their calendars.

const DAY: i64 = 86_400;
const MONTHS: [i64; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
/// Times further than this many seconds from their origin are left as numbers. It is 30,000 years.
const FURTHEST: f64 = 1e12;
/// In the standard calendar, the Julian 4 October 1582 is followed by the Gregorian 15 October.
const BEFORE_REFORM: Date = (1582, 10, 4);
const DAYS_DROPPED: i64 = 10;

/// Year, month and day, the last two from 1.
type Date = (i64, i64, i64);

#[derive(Clone, Copy, PartialEq)]
enum Calendar {
    Standard,
    Gregorian,
    Julian,
    NoLeap,
    AllLeap,
    ThirtyDayMonths,
}

impl Calendar {
    fn named(name: &str) -> Option<Self> {
        Some(match name.to_lowercase().as_str() {
            "standard" | "gregorian" => Self::Standard,
            "proleptic_gregorian" | "utc" | "tai" => Self::Gregorian,
            "julian" => Self::Julian,
            "noleap" | "365_day" => Self::NoLeap,
            "all_leap" | "366_day" => Self::AllLeap,
            "360_day" => Self::ThirtyDayMonths,
            _ => return None,
        })
    }

    fn days_in(self, year: i64, month: i64) -> i64 {
        let is_leap = match self {
            Self::ThirtyDayMonths => return 30,
            Self::Standard if (year, month) == (BEFORE_REFORM.0, BEFORE_REFORM.1) => return 31 - DAYS_DROPPED,
            Self::Standard if year <= BEFORE_REFORM.0 => year % 4 == 0,
            Self::Standard | Self::Gregorian => year % 4 == 0 && (year % 100 != 0 || year % 400 == 0),
            Self::Julian => year % 4 == 0,
            Self::NoLeap => false,
            Self::AllLeap => true,
        };
        MONTHS[month as usize - 1] + i64::from(is_leap && month == 2)
    }

    /// The days of its month that were dropped before `date`.
    fn dropped_before(self, date: Date) -> i64 {
        let is_in_that_month = (date.0, date.1) == (BEFORE_REFORM.0, BEFORE_REFORM.1);
        if self == Self::Standard && is_in_that_month && date > BEFORE_REFORM { DAYS_DROPPED } else { 0 }
    }

    fn add(self, start: Date, days: i64) -> Date {
        let (year, month, day) = start;
        let date_of = |months: i64| (months.div_euclid(12), months.rem_euclid(12) + 1);
        let length = |months: i64| self.days_in(date_of(months).0, date_of(months).1);
        let (mut months, mut left) = (12 * year + month - 1, day - 1 - self.dropped_before(start) + days);
        while left < 0 {
            months -= 1;
            left += length(months);
        }
        while left >= length(months) {
            left -= length(months);
            months += 1;
        }
        let (year, month) = date_of(months);
        (year, month, left + 1 + self.dropped_before((year, month, left + 1)))
    }
}

/// In days. `None` where `calendar` is not understood.
pub fn mean_year(calendar: Option<&str>) -> Option<f64> {
    Some(match Calendar::named(calendar.unwrap_or("standard"))? {
        Calendar::Standard | Calendar::Gregorian => 365.2425,
        Calendar::Julian => 365.25,
        Calendar::NoLeap => 365.0,
        Calendar::AllLeap => 366.0,
        Calendar::ThirtyDayMonths => 360.0,
    })
}

/// The date, with the time of day unless that is midnight. `None` where `units` or `calendar` are not understood.
/// A time zone is not applied: the result is in that of the origin.
pub fn date(value: f64, units: &str, calendar: Option<&str>) -> Option<String> {
    let (unit, origin) = units.split_once(" since ")?;
    let seconds_each = match unit.trim().to_lowercase().as_str() {
        "days" | "day" | "d" => 86_400.0,
        "hours" | "hour" | "hr" | "h" => 3600.0,
        "minutes" | "minute" | "min" => 60.0,
        "seconds" | "second" | "sec" | "s" => 1.0,
        "milliseconds" => 1e-3,
        "microseconds" => 1e-6,
        "nanoseconds" => 1e-9,
        _ => return None,
    };
    let (start, time_of_day) = parse_origin(origin)?;
    let seconds = Some(value * seconds_each + time_of_day).filter(|seconds| seconds.abs() < FURTHEST)?.round() as i64;
    let (year, month, day) = Calendar::named(calendar.unwrap_or("standard"))?.add(start, seconds.div_euclid(DAY));
    let time = match seconds.rem_euclid(DAY) {
        0 => String::new(),
        time if time % 60 == 0 => format!(" {:02}:{:02}", time / 3600, time / 60 % 60),
        time => format!(" {:02}:{:02}:{:02}", time / 3600, time / 60 % 60, time % 60),
    };
    Some(format!("{year:04}-{month:02}-{day:02}{time}"))
}

/// The date, and the seconds into it.
fn parse_origin(text: &str) -> Option<(Date, f64)> {
    let mut words = text.trim().split([' ', 'T']).filter(|word| !word.is_empty());
    let numbers: Vec<u16> = words.next()?.split('-').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let [year, month @ 1..=12, day @ 1..=31] = numbers[..] else { return None };
    let clock = words.next().and_then(|word| word.split(['Z', 'U', '+', '-']).next()).unwrap_or_default();
    let parts = clock.split(':').filter(|part| !part.is_empty()).zip([3600.0, 60.0, 1.0]);
    let seconds = parts.map(|(part, seconds)| Some(part.parse::<f64>().ok()? * seconds)).sum::<Option<f64>>()?;
    Some(((year.into(), month.into(), day.into()), seconds))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected dates are cftime's.
    #[test]
    fn dates_are_right_in_every_calendar() {
        let cases = [
            (1031161.0, "hours since 1900-01-01 00:00:0.0", "gregorian", "2017-08-20 01:00"),
            (17522904.0, "hours since 1-1-1 00:00:0.0", "standard", "2000-01-01"),
            (1.0, "days since 1582-10-04", "standard", "1582-10-15"),
            (-1.0, "days since 1582-10-15", "standard", "1582-10-04"),
            (1482182862.0, "seconds since 1970-01-01T00:00:00Z", "proleptic_gregorian", "2016-12-19 21:27:42"),
            (54809.5, "days since 1850-01-01", "noleap", "2000-03-01 12:00"),
            (59.0, "days since 2001-01-01", "360_day", "2001-02-30"),
            (59.0, "days since 2001-01-01", "all_leap", "2001-02-29"),
            (59.0, "days since 1900-01-01", "julian", "1900-02-29"),
            (-90.0, "minutes since 2000-03-01 01:00", "standard", "2000-02-29 23:30"),
        ];
        for (value, units, calendar, expected) in cases {
            assert_eq!(date(value, units, Some(calendar)).as_deref(), Some(expected), "{value} {units} {calendar}");
        }
    }

    #[test]
    fn what_is_not_understood_is_no_date() {
        assert_eq!(date(1.0, "months since 2000-01-01", None), None);
        assert_eq!(date(1.0, "days since 2000-13-01", None), None);
        assert_eq!(date(9.97e36, "days since 2000-01-01", None), None);
        assert_eq!(date(1.0, "days since 2000-01-01", Some("lunar")), None);
    }
}
