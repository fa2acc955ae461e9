package cache

import (
	"crypto/sha256"
	"encoding/hex"

	"example.com/drover/runtime/task"
)

// Fingerprint returns a name for some values.
func Fingerprint(values ...any) string {
	sum := sha256.Sum256(task.Encode(values))
	return hex.EncodeToString(sum[:20])
}

// key adds the build to a task's fingerprint only now, because the coordinator
// that accepts a result may be of another build than the one that planned the task.
func (c *Cache) key(fingerprint string) string {
	return entryPrefix + Fingerprint(fingerprint, c.Build())
}
