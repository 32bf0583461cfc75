//! Converts frozen wire types to the types in memory, field by field.
//!
//! When a type in memory changes, the conversion stops compiling. Mend it by writing that type's
//! [`Upgrade`] by hand. The wire type itself never changes.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use smallvec::SmallVec;

pub trait Upgrade {
    type Current;
    fn upgrade(self) -> Self::Current;
}

pub fn from_postcard<T: Upgrade + DeserializeOwned>(bytes: &[u8]) -> Option<T::Current> {
    postcard::from_bytes(bytes).ok().map(T::upgrade)
}

/// Declares wire types, each with the type in memory that has the same fields. The fields of a
/// tuple variant are given names here, for the conversion to use. A field after `;` is one that
/// the format lacks.
macro_rules! frozen {
    () => {};
    (struct $name:ident => $current:ty {
        $($(#[$attribute:meta])* $field:ident: $type:ty),* $(,)? $(; $($added:ident)*)?
    } $($rest:tt)*) => {
        #[derive(serde::Deserialize)]
        pub struct $name { $($(#[$attribute])* $field: $type),* }

        impl Upgrade for $name {
            type Current = $current;
            fn upgrade(self) -> $current {
                Self::Current { $($field: self.$field.upgrade(),)* $($($added: Default::default(),)*)? }
            }
        }
        frozen! { $($rest)* }
    };
    ($(#[$attribute:meta])* enum $name:ident => $current:ty {
        $($variant:ident $(($($item:ident: $item_type:ty),*))? $({$($field:ident: $type:ty),*})?),*
        $(,)?
    } $($rest:tt)*) => {
        #[derive(serde::Deserialize)]
        $(#[$attribute])*
        pub enum $name { $($variant $(($($item_type),*))? $({$($field: $type),*})?),* }

        impl Upgrade for $name {
            type Current = $current;
            fn upgrade(self) -> $current {
                type Current = $current;
                match self {
                    $(Self::$variant $(($($item),*))? $({$($field),*})? => Current::$variant
                        $(($($item.upgrade()),*))? $({$($field: $field.upgrade()),*})?),*
                }
            }
        }
        frozen! { $($rest)* }
    };
}
pub(super) use frozen;

/// Implements [`Upgrade`] for types that are not ours to declare.
macro_rules! upgrades {
    ($([$($generics:tt)*] $type:ty => $current:ty, $convert:expr;)*) => {$(
        impl<$($generics)*> Upgrade for $type {
            type Current = $current;
            fn upgrade(self) -> $current {
                let convert: fn(Self) -> $current = $convert;
                convert(self)
            }
        }
    )*};
    ($($plain:ty),*) => { upgrades! { $([] $plain => Self, |it| it;)* } };
}
pub(super) use upgrades;

upgrades!(bool, u8, u16, u32, u64, i32, i64, f64, String, [u8; 16]);
upgrades! {
    [T: Upgrade] Option<T> => Option<T::Current>, |it| it.map(T::upgrade);
    [T: Upgrade] Box<T> => Box<T::Current>, |it| Box::new((*it).upgrade());
    [T: Upgrade] Vec<T> => Vec<T::Current>, |it| it.into_iter().map(T::upgrade).collect();
    [T: Upgrade] SmallVec<[T; 1]> => SmallVec<[T::Current; 1]>,
        |it| it.into_iter().map(T::upgrade).collect();
    [T: Upgrade] SmallVec<[T; 2]> => SmallVec<[T::Current; 2]>,
        |it| it.into_iter().map(T::upgrade).collect();
    [K: Ord, T: Upgrade] BTreeMap<K, T> => BTreeMap<K, T::Current>,
        |it| it.into_iter().map(|(key, value)| (key, value.upgrade())).collect();
}
