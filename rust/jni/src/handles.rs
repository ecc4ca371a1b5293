//! The native objects that Java holds.
//!
//! Java refers to them by ids that are never reused, not by addresses, so a closed one is simply not found. They are
//! reference-counted, so a call that is running can finish after a close.

use std::any::Any;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, RwLock, TryLockError};

use foldhash::{HashMap, HashSet};
use h5matrix::Matrix;
use jni::objects::{JLongArray, JObject};
use jni::signature::{JavaType, Primitive};
use jni::{Env, jni_sig, jni_str};

use crate::failure::{Failure, Result, invalid};
use crate::java::java;

type Object = Arc<dyn Any + Send + Sync>;

/// No map shrinks below this many entries.
const MIN_ROOM: usize = 1024;

struct Entry {
    object: Object,
    /// The file or writer whose close releases this object. A file or writer has its own id here.
    owner: i64,
}

#[derive(Default)]
struct Table {
    last_id: i64,
    entries: HashMap<i64, Entry>,
    /// The objects of each owner.
    owned: HashMap<i64, HashSet<i64>>,
}

/// Locked only to look up, add or remove: never during I/O, nor while an object is dropped.
static TABLE: LazyLock<RwLock<Table>> = LazyLock::new(RwLock::default);

impl Table {
    fn add(&mut self, object: Object, owner: Option<i64>) -> i64 {
        self.last_id += 1;
        let (id, owner) = (self.last_id, owner.unwrap_or(self.last_id));
        self.entries.insert(id, Entry { object, owner });
        self.owned.entry(owner).or_default().insert(id);
        id
    }

    /// Removes the object and all that it owns, newest first.
    fn remove(&mut self, id: i64) -> Vec<Object> {
        let Some(owner) = self.entries.get(&id).map(|entry| entry.owner) else { return Vec::new() };
        let mut ended = match owner == id {
            true => Vec::from_iter(self.owned.remove(&id).unwrap_or_default()),
            false => Vec::from_iter(self.owned.get_mut(&owner).and_then(|owned| owned.take(&id))),
        };
        ended.sort_unstable();
        let objects = ended.iter().rev().filter_map(|id| Some(self.entries.remove(id)?.object)).collect();
        self.shrink(owner);
        objects
    }

    /// Gives back the memory of a burst of handles. The slack keeps a map from shrinking and growing in turns.
    fn shrink(&mut self, owner: i64) {
        let room = |length: usize| MIN_ROOM.max(4 * length);
        self.entries.shrink_to(room(self.entries.len()));
        self.owned.shrink_to(room(self.owned.len()));
        if let Some(owned) = self.owned.get_mut(&owner) {
            owned.shrink_to(room(owned.len()));
        }
    }
}

/// Registers an object that has no owner, and gives its id.
pub(crate) fn add(object: impl Any + Send + Sync) -> i64 {
    TABLE.write().unwrap_or_else(PoisonError::into_inner).add(Arc::new(object), None)
}

pub(crate) fn release(_: &mut Env, id: i64) -> Result<()> {
    let ended = TABLE.write().unwrap_or_else(PoisonError::into_inner).remove(id);
    drop(ended);
    Ok(())
}

pub(crate) fn count(_: &mut Env) -> Result<i64> {
    Ok(TABLE.read().unwrap_or_else(PoisonError::into_inner).entries.len() as i64)
}

/// Locks an object that calls back into Java. Waiting could hang, since the holder may be this very thread.
pub(crate) fn exclusive<T>(object: &Mutex<T>) -> Result<MutexGuard<'_, T>> {
    match object.try_lock() {
        Ok(guard) => Ok(guard),
        Err(TryLockError::Poisoned(poisoned)) => Ok(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => Err(invalid("the object takes one call at a time, and another is running")),
    }
}

/// An `io.h5matrix.Handle`.
#[repr(transparent)]
pub(crate) struct Handle<'l>(JObject<'l>);

impl Handle<'_> {
    fn id(&self, env: &mut Env) -> Result<i64> {
        let long = JavaType::Primitive(Primitive::Long);
        // SAFETY: the registered signatures make the object a Handle, and the field is that class's `long id`.
        Ok(unsafe { env.get_field_unchecked(&self.0, java().handle_id, long) }?.j()?)
    }

    /// The first and the end row, and the same for the columns, if the handle stands for a slice of its matrix.
    fn bounds(&self, env: &mut Env) -> Result<Option<[u64; 4]>> {
        // SAFETY: as in `id`, for the field `long[] bounds`. The array takes over the local reference.
        let array = unsafe {
            let field = env.get_field_unchecked(&self.0, java().handle_bounds, JavaType::Array)?.l()?;
            JLongArray::from_raw(env, field.into_raw())
        };
        if array.is_null() {
            return Ok(None);
        }
        let mut bounds = [0; 4];
        array.get_region(env, 0, &mut bounds)?;
        Ok(Some(bounds.map(i64::cast_unsigned)))
    }

    /// The object, unless it has been released.
    pub(crate) fn find<T: Any + Send + Sync>(&self, env: &mut Env) -> Result<Option<Arc<T>>> {
        let id = self.id(env)?;
        let found = TABLE.read().unwrap_or_else(PoisonError::into_inner).entries.get(&id).map(|e| e.object.clone());
        let Some(mut object) = found else { return Ok(None) };
        if let Some(whole) = object.downcast_ref::<Matrix>()
            && let Some([top, bottom, left, right]) = self.bounds(env)?
        {
            object = Arc::new(whole.slice(top..bottom, left..right)?);
        }
        object.downcast().map(Some).map_err(|_| invalid("the handle is of another kind"))
    }

    pub(crate) fn get<T: Any + Send + Sync>(&self, env: &mut Env) -> Result<Arc<T>> {
        self.find(env)?.ok_or_else(|| self.closed(env))
    }

    /// Registers an object that is released with this handle's owner, and gives its id.
    pub(crate) fn derive(&self, env: &mut Env, object: impl Any + Send + Sync) -> Result<i64> {
        let (id, object) = (self.id(env)?, Arc::new(object));
        let mut table = TABLE.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(owner) = table.entries.get(&id).map(|entry| entry.owner) {
            return Ok(table.add(object, Some(owner)));
        }
        drop(table);
        Err(self.closed(env))
    }

    /// Releases the object and all that it owns, without waiting for Java's close.
    pub(crate) fn release(&self, env: &mut Env) -> Result<()> {
        let id = self.id(env)?;
        release(env, id)
    }

    /// Makes the handle stand for another object. What was derived from it stays.
    pub(crate) fn replace(&self, env: &mut Env, object: impl Any + Send + Sync) -> Result<()> {
        let (id, mut object) = (self.id(env)?, Arc::new(object) as Object);
        let mut table = TABLE.write().unwrap_or_else(PoisonError::into_inner);
        let replaced = table.entries.get_mut(&id).map(|entry| std::mem::swap(&mut entry.object, &mut object));
        drop((table, object));
        replaced.ok_or_else(|| self.closed(env))
    }

    /// Lets Java throw the exception, since only Java knows the name of what was closed.
    pub(crate) fn closed(&self, env: &mut Env) -> Failure {
        let thrown = env.call_method(&self.0, jni_str!("failClosed"), jni_sig!("()V"), &[]);
        thrown.err().unwrap_or(jni::errors::Error::JavaException).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_owner_takes_only_its_own_objects_with_it() {
        let mut table = Table::default();
        let [first, second] = [(); 2].map(|()| table.add(Arc::new(()), None));
        let [of_first, of_second, released] = [first, second, first].map(|owner| table.add(Arc::new(()), Some(owner)));
        assert_eq!(table.remove(released).len(), 1);
        assert_eq!(table.remove(first).len(), 2);
        assert!(table.remove(first).is_empty() && table.remove(of_first).is_empty());
        let left = HashSet::from_iter([second, of_second]);
        assert_eq!(HashSet::from_iter(table.entries.keys().copied()), left);
        assert_eq!(Vec::from_iter(&table.owned), [(&second, &left)]);
        assert!(table.add(Arc::new(()), None) > released, "an id is never used again");
    }

    #[test]
    fn the_memory_of_released_handles_is_given_back() {
        let mut table = Table::default();
        let file = table.add(Arc::new(()), None);
        let ids = Vec::from_iter([None, Some(file)].repeat(20_000).into_iter().map(|of| table.add(Arc::new(()), of)));
        for id in ids {
            table.remove(id);
        }
        let capacities = [table.entries.capacity(), table.owned.capacity(), table.owned[&file].capacity()];
        assert!(capacities.iter().all(|&capacity| capacity < 2 * MIN_ROOM), "{capacities:?}");
    }
}
