package localize

// Size returns how many entries the cache has, and the bytes that count against its budget.
func (c *Cache) Size() (entries int, sharedBytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.entries), c.sharedBytes
}
