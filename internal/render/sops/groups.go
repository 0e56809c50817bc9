package sops

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// ErrNoKey says that none of the keys at hand opens a file.
var ErrNoKey = errors.New("there is no key")

// keyGroup lists the keys of which any one opens the file's data key, or the group's share of it.
type keyGroup struct {
	Age []wrappedKey `yaml:"age"`
	PGP []wrappedKey `yaml:"pgp"`

	AWS    []struct{} `yaml:"kms"`
	Google []struct{} `yaml:"gcp_kms"`
	Azure  []struct{} `yaml:"azure_kv"`
	Vault  []struct{} `yaml:"hc_vault"`
	Huawei []struct{} `yaml:"hckms"`
}

// wrappedKey is the data key, encrypted for one recipient.
type wrappedKey struct {
	Recipient   string `yaml:"recipient"`
	Fingerprint string `yaml:"fp"`
	Encrypted   string `yaml:"enc"`
}

// dataKey returns the key that encrypts a file's values.
func (k *keyring) dataKey(ctx context.Context, m metadata) ([]byte, error) {
	groups := m.KeyGroups
	if len(groups) == 0 {
		groups = []keyGroup{m.keyGroup}
	}
	needed := len(groups)
	if needed > 1 && m.Threshold > 0 {
		needed = m.Threshold
	}
	var shares [][]byte
	var closed []string
	for _, group := range groups {
		share, err := k.openGroup(ctx, group)
		switch {
		case err != nil:
			return nil, err
		case share == nil:
			closed = append(closed, group.recipients()...)
		case len(groups) == 1:
			return share, nil
		default:
			shares = append(shares, share)
		}
		if len(shares) == needed {
			return combine(shares)
		}
	}
	const shown = 5
	if len(closed) > shown {
		closed = append(closed[:shown], "others")
	}
	return nil, fmt.Errorf("%w for %s: %s", ErrNoKey, strings.Join(closed, " or "), k.advice())
}

// openGroup returns nil if no key at hand is in the group.
func (k *keyring) openGroup(ctx context.Context, group keyGroup) ([]byte, error) {
	k.load()
	k.tried += len(group.Age) + len(group.PGP)
	if k.tried > maxRecipients {
		return nil, fmt.Errorf("the app's files have more than the limit of %d recipients in all", maxRecipients)
	}
	for _, wrapped := range group.Age {
		if key := k.openAge(wrapped.Encrypted); key != nil {
			return key, nil
		}
	}
	for _, wrapped := range group.PGP {
		if key := k.openPGP(ctx, wrapped.Encrypted); key != nil {
			return key, nil
		}
	}
	return nil, context.Cause(ctx)
}

func (g keyGroup) recipients() []string {
	var names []string
	for _, wrapped := range g.Age {
		names = append(names, fmt.Sprintf("%.80s", wrapped.Recipient))
	}
	for _, wrapped := range g.PGP {
		names = append(names, fmt.Sprintf("PGP %.64s", wrapped.Fingerprint))
	}
	if len(g.AWS)+len(g.Google)+len(g.Azure)+len(g.Vault)+len(g.Huawei) > 0 {
		names = append(names, "a cloud key service or Vault (not supported: add an age or PGP recipient)")
	}
	return names
}

// combine undoes Shamir's secret sharing. A share holds a point of each byte's polynomial, and last the points' x.
func combine(shares [][]byte) ([]byte, error) {
	secret := make([]byte, dataKeySize)
	for _, share := range shares {
		if len(share) != dataKeySize+1 {
			return nil, errors.New("a key group's share is damaged")
		}
	}
	for i, share := range shares {
		weight := byte(1) // Lagrange's basis polynomial, at zero
		for j, other := range shares {
			if i != j {
				x, otherX := share[dataKeySize], other[dataKeySize]
				weight = multiply(weight, multiply(otherX, invert(x^otherX)))
			}
		}
		for at := range secret {
			secret[at] ^= multiply(share[at], weight)
		}
	}
	return secret, nil
}

// multiply works in the field of AES, in constant time.
func multiply(a, b byte) byte {
	var product byte
	for range 8 {
		product ^= a & -(b & 1)
		a = a<<1 ^ 0x1b&-(a>>7)
		b >>= 1
	}
	return product
}

// invert raises to the power 254, since every element but zero gives 1 at the power 255.
func invert(a byte) byte {
	result := byte(1)
	for range 7 {
		a = multiply(a, a)
		result = multiply(result, a)
	}
	return result
}
