package remote

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/opencontainers/go-digest"
)

// Config is where fetches are kept, and what they may cost.
type Config struct {
	CacheDir                   string
	FileBytes, RepositoryBytes int64
	ConnectTime, FetchTime     time.Duration
	// OnGitRequest, if set, hears of each request to a Git host.
	OnGitRequest func(GitRequest)
}

// Dir makes and returns the private cache folder of one access, which then stays for at least keptFor.
func (c Config) Dir(a Access) (string, error) {
	if c.CacheDir == "" {
		return "", errors.New("there is no folder for the cache: set HOME or XDG_CACHE_HOME")
	}
	root := filepath.Join(c.CacheDir, "sources")
	dir := filepath.Join(root, a.Key())
	if err := claim(root, dir); err != nil {
		return "", fmt.Errorf("cache: %w", err)
	}
	expire(root)
	return dir, nil
}

// Blob returns the content with a digest from the cache, or else downloads it.
// Only content that fits the digest is kept.
func (c Config) Blob(a Access, want digest.Digest, download func() ([]byte, error)) ([]byte, error) {
	dir, err := c.Dir(a)
	if err != nil || want.Validate() != nil {
		return download()
	}
	file := filepath.Join(dir, want.Encoded())
	if data, err := os.ReadFile(file); err == nil && want.Algorithm().FromBytes(data) == want {
		_ = touch(file) // at worst, it is fetched again
		return data, nil
	}
	data, err := download()
	if err == nil && want.Algorithm().FromBytes(data) == want {
		_ = os.RemoveAll(file)              // whatever is there
		_ = os.WriteFile(file, data, 0o600) // a partial file fails the check above, and is fetched again
	}
	return data, err
}
