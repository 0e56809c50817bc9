// Package store keeps an app's state in Secrets, and its lock in a Lease.
//
// The state and all it refers to are gzipped JSON blobs, named by their digest. The head Secret holds an index and
// the small blobs. A large blob is split over immutable part Secrets, which are written before the head
// that names them.
package store

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/state"
)

// Format is the version of the stored format.
const Format = 1

const (
	secretType = "foresail.dev/state"
	// RoleLabel marks a state Secret as a head, a part or an attachment.
	RoleLabel = "foresail.dev/state"
	// OwnerLabel says whose it is.
	OwnerLabel = "foresail.dev/state-of"
	// HeadSelector selects every app's head Secret.
	HeadSelector = RoleLabel + "=head"

	indexKey, partKey = "index", "part"

	// A Secret holds 1 MiB. The head is rewritten by every save, so it takes only small blobs besides the state itself.
	partBytes       = 900 << 10
	inlineRootBytes = 500 << 10
	inlineBlobBytes = 32 << 10
	inlineBudget    = 400 << 10
	maxBlobBytes    = 1 << 30
	maxParts        = 2000
)

// index is the head Secret's table of contents.
type index struct {
	Format   int        `json:"format"`
	Instance string     `json:"instance"`
	Root     state.Blob `json:"root"`
	// Parts gives the number of part Secrets of each blob that is not in the head.
	Parts map[state.Blob]int `json:"parts,omitempty"`
}

var errDamaged = errors.New("it is damaged")

func parseIndex(data []byte) (ix index, err error) {
	var version struct {
		Format int `json:"format"`
	}
	if json.Unmarshal(data, &version) == nil && version.Format > Format {
		return ix, fmt.Errorf("a newer Foresail wrote it (format %d; this one reads up to %d): upgrade Foresail",
			version.Format, Format)
	}
	if json.Unmarshal(data, &ix) != nil || ix.Format < 1 || ix.Root == "" {
		return ix, fmt.Errorf("%w: its index cannot be read", errDamaged)
	}
	for _, parts := range ix.Parts {
		if parts > maxParts {
			return ix, fmt.Errorf("%w: its index names too many parts", errDamaged)
		}
	}
	return ix, nil
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Name is the name of an app's head Secret and of its Lease.
func Name(instance string) string {
	readable := notInName.ReplaceAllString(strings.ToLower(instance), "-")
	return "foresail." + strings.TrimLeft(readable[:min(len(readable), 100)]+"-", "-") + manifest.Hash(instance)[:10]
}

func partName(head string, blob state.Blob, number int) string {
	return fmt.Sprintf("%s.%s.%d", head, blob, number)
}

func digest(data []byte) state.Blob {
	sum := sha256.Sum256(data)
	return state.Blob(hex.EncodeToString(sum[:12]))
}

// A compressor is a megabyte of tables, so they are reused.
var compressors = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	return w
}}

func pack(value any) (state.Blob, []byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", nil, err
	}
	var packed bytes.Buffer
	w, _ := compressors.Get().(*gzip.Writer)
	defer compressors.Put(w)
	w.Reset(&packed)
	_, err = w.Write(data)
	err = errors.Join(err, w.Close())
	return digest(data), bytes.Clone(packed.Bytes()), err
}

func unpack(blob state.Blob, packed []byte, into any) error {
	var data []byte
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(r, maxBlobBytes))
	}
	// The decoder's own error is left out: it may quote a Secret.
	if err != nil || digest(data) != blob || json.Unmarshal(data, into) != nil {
		return fmt.Errorf("%w: blob %s is missing, cut short or altered", errDamaged, blob)
	}
	return nil
}
