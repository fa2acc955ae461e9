package cache

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"runtime"
	"sync"

	"example.com/drover/runtime/task"
)

// Fingerprint returns a name for some values and this build of the engine.
func Fingerprint(values ...any) string {
	sum := sha256.Sum256(task.Encode(append(values, build())))
	return hex.EncodeToString(sum[:20])
}

// build identifies the running program by its first pages, which hold the Go
// linker's hash of all the rest. A program that cannot read itself shares nothing.
var build = sync.OnceValue(func() []byte {
	hash := sha256.New()
	path := "/proc/self/exe" // still this program when an upgrade has replaced its file
	if runtime.GOOS != "linux" {
		path, _ = os.Executable()
	}
	f, err := os.Open(path)
	if err != nil {
		return []byte(rand.Text())
	}
	defer func() { _ = f.Close() }()
	if _, err := io.CopyN(hash, f, 64<<10); err != nil {
		return []byte(rand.Text())
	}
	return hash.Sum(nil)
})
