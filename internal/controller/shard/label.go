package shard

import (
	"fmt"
	"hash/crc32"
	"strings"
)

// Of returns the shard of a key.
func Of(key string, count int) int { return int(crc32.ChecksumIEEE([]byte(key)) % uint32(count)) }

// Label is the value of the labels that mark what belongs to a shard. Where there is only one, it is empty.
func Label(index, count int) string {
	if count == 1 {
		return ""
	}
	return fmt.Sprintf("%d-of-%d", index+1, count)
}

// Selector adds to a label selector, so that it leaves out what a label marks for the other shards.
// What has no mark, or one from another count of shards, is still selected. So the marks only save traffic.
func Selector(selector, label string, index, count int) string {
	var others []string
	for other := range count {
		if other != index {
			others = append(others, Label(other, count))
		}
	}
	if others == nil {
		return selector
	}
	return strings.TrimPrefix(selector+","+label+" notin ("+strings.Join(others, ",")+")", ",")
}
