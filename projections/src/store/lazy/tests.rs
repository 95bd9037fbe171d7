use std::collections::BTreeMap;

use proptest::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{LazyList, LazyMap, LazyTable, Piece};
use crate::tests::seeded;

fn saved_and_loaded<T: Serialize + DeserializeOwned>(value: &T) -> T {
    let piece = Piece::from(postcard::to_stdvec(value).unwrap());
    piece.decode().unwrap()
}

#[derive(Debug, Clone)]
enum Deed {
    Add(u8),
    Change(u8),
    Read(u8, u8),
    Restart,
}

fn deeds() -> impl Strategy<Value = Vec<Deed>> {
    let deed = prop_oneof![
        4 => any::<u8>().prop_map(Deed::Add),
        1 => any::<u8>().prop_map(Deed::Change),
        1 => any::<(u8, u8)>().prop_map(|(a, b)| Deed::Read(a.min(b), a.max(b))),
        1 => Just(Deed::Restart),
    ];
    prop::collection::vec(deed, 0..200)
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_map_is_like_a_tree_whenever_it_is_saved(deeds in deeds()) {
        let mut map = LazyMap::<u8, u32>::default();
        let mut tree = BTreeMap::<u8, u32>::new();
        for deed in deeds {
            match deed {
                Deed::Add(key) => {
                    *map.get_or_default(key) += 1;
                    *tree.entry(key).or_default() += 1;
                }
                Deed::Change(key) => {
                    for value in [map.get_mut(&key), tree.get_mut(&key)].into_iter().flatten() {
                        *value += 100;
                    }
                }
                Deed::Read(low, high) => {
                    prop_assert_eq!(map.get(&low), tree.get(&low));
                    prop_assert_eq!(map.last_until(&low), tree.range(..=low).next_back());
                    prop_assert!(map.range(low..high).eq(tree.range(low..high)));
                    prop_assert!(map.range(low..=high).rev().eq(tree.range(low..=high).rev()));
                }
                Deed::Restart => map = saved_and_loaded(&map),
            }
        }
        prop_assert!(map.iter().eq(&tree));
    }

    #[test]
    fn a_table_is_like_a_vector_whenever_it_is_saved(deeds in deeds()) {
        let mut table = LazyTable::default();
        let mut vector = Vec::<u64>::new();
        for deed in deeds {
            match deed {
                Deed::Add(_) => {
                    table.push(&(300 * vector.len() as u64));
                    vector.push(300 * vector.len() as u64);
                }
                Deed::Change(place) if usize::from(place / 4) < vector.len() => {
                    let place = usize::from(place / 4);
                    vector[place] += 1;
                    table.set(place, &vector[place]);
                }
                Deed::Change(_) => {}
                Deed::Read(place, limit) => {
                    prop_assert_eq!(table.get(place.into()), vector.get(usize::from(place)).copied());
                    let is_below = |row: u64| row < 100 * u64::from(limit);
                    prop_assert_eq!(table.partition_point(is_below), vector.partition_point(|row| is_below(*row)));
                }
                Deed::Restart => table = saved_and_loaded(&table),
            }
        }
        prop_assert!(table.iter().eq(vector));
    }

    #[test]
    fn a_list_is_like_a_vector_whenever_it_is_saved(deeds in deeds()) {
        let mut list = LazyList::default();
        let mut vector = Vec::new();
        for deed in deeds {
            match deed {
                Deed::Add(item) | Deed::Change(item) => {
                    list.push(u64::from(item) << 3);
                    vector.push(u64::from(item) << 3);
                }
                Deed::Read(..) => prop_assert_eq!(&list[..], &vector),
                Deed::Restart => list = saved_and_loaded(&list),
            }
            prop_assert_eq!(list.len(), vector.len());
        }
        prop_assert_eq!(&list[..], &vector);
    }
}
