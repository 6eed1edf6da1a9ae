//! Appends text without `std::fmt`, which would take as long as all the passes together.

/// Something that can be appended to PTX.
pub(crate) trait Text {
    fn put(&self, out: &mut String);
}

impl Text for str {
    #[inline]
    fn put(&self, out: &mut String) {
        out.push_str(self);
    }
}

impl Text for String {
    fn put(&self, out: &mut String) {
        out.push_str(self);
    }
}

impl<T: Text + ?Sized> Text for &T {
    #[inline]
    fn put(&self, out: &mut String) {
        (**self).put(out);
    }
}

macro_rules! decimal {
    ($($ty:ty),*) => {$(
        impl Text for $ty {
            #[inline]
            fn put(&self, out: &mut String) {
                out.push_str(itoa::Buffer::new().format(*self));
            }
        }
    )*};
}
decimal!(u32, u64, i64, usize);

/// A number in this many hexadecimal digits.
pub(crate) struct Hex(pub u64, pub u32);

impl Text for Hex {
    fn put(&self, out: &mut String) {
        out.extend(
            (0..self.1).rev().map(|digit| char::from(b"0123456789ABCDEF"[(self.0 >> (4 * digit) & 15) as usize])),
        );
    }
}

/// Items with commas between them.
pub(crate) struct List<'a, T>(pub &'a [T]);

impl<T: Text> Text for List<'_, T> {
    #[inline]
    fn put(&self, out: &mut String) {
        for (position, item) in self.0.iter().enumerate() {
            if position != 0 {
                out.push_str(", ");
            }
            item.put(out);
        }
    }
}

/// Appends each item to a `String`.
macro_rules! put {
    ($out:expr, $($item:expr),+ $(,)?) => {{ $($crate::text::Text::put(&$item, $out);)+ }};
}
pub(crate) use put;
