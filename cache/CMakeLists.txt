# Hashing, the memory caches and the disk store.
