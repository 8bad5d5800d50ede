//! One stable sort for the whole crate.
//!
//! Each call of `slice::sort_by` instantiates the whole algorithm again, and every user compiles
//! this crate. Here it is instantiated once, for indices.

use std::cmp::Ordering;

pub(crate) fn sort_by<T>(items: &mut [T], compare: &dyn Fn(&T, &T) -> Ordering) {
    let mut places = sorted_places(items.len(), &|a, b| compare(&items[a], &items[b]));
    for index in 0..items.len() {
        // Each swap puts one item in its final place.
        while places[index] != index {
            let place = places[index];
            items.swap(index, place);
            places.swap(index, place);
        }
    }
}

/// For each index, where its item belongs.
fn sorted_places(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order = Vec::from_iter(0..len);
    order.sort_by(|a, b| compare(*a, *b));
    let mut places = vec![0; len];
    for place in 0..len {
        places[order[place]] = place;
    }
    places
}

#[cfg(test)]
mod tests {
    #[test]
    fn equal_items_keep_their_order() {
        let mut items = ["c1", "a1", "d1", "c2", "b1", "a2"];
        super::sort_by(&mut items, &|a, b| a[..1].cmp(&b[..1]));
        assert_eq!(items, ["a1", "a2", "b1", "c1", "c2", "d1"]);
    }
}
