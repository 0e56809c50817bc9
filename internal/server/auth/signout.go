package auth

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"time"

	"foresail.dev/foresail/internal/server/sso"
)

const (
	// revokedName is the Secret that lists the sessions that were signed out and have yet to expire.
	revokedName = "foresail-revoked-tokens"
	revokedKey  = "tokens.json"
	// maxRevocations keeps the Secret well under Kubernetes' 1 MiB.
	maxRevocations = 20_000
)

// revocations holds when each revoked token expires, in Unix seconds, by its revocationKey.
type revocations map[string]int64

// revocationKey goes by a token's verified claims, since one token can be spelled in several ways.
func revocationKey(claims any) string {
	content, _ := json.Marshal(claims) // they came from JSON
	digest := sha256.Sum256(content)
	return base64.RawURLEncoding.EncodeToString(digest[:16])
}

func parseRevocations(data map[string]string) revocations {
	var revoked revocations
	if json.Unmarshal([]byte(data[revokedKey]), &revoked) != nil || revoked == nil {
		return revocations{}
	}
	return revoked
}

// SignOut ends a session on every replica. An API token is left as it is: others may share it.
func (s *Service) SignOut(ctx context.Context, token string) error {
	who, invalid := s.current.Load().identify(ctx, token)
	if errors.Is(invalid, sso.ErrProviderDown) { // a replica that has the provider's keys still takes the token
		return invalid
	}
	if invalid == nil && who.session && !who.expires.IsZero() {
		return s.revoke(ctx, who)
	}
	return nil
}

// EndEarlierSession ends the session whose cookie a sign-in is about to replace: the browser could never sign it out.
// A failure must not keep anyone from signing in, as with an account while the provider is down.
func (s *Service) EndEarlierSession(ctx context.Context, request http.Header) {
	if err := s.SignOut(ctx, cookieToken(request)); err != nil {
		s.log.Warn("a browser's earlier session could not be ended", "error", err)
	}
}

func (s *Service) revoke(ctx context.Context, who identity) error {
	err := s.changeSecret(ctx, revokedName, s.revoked, func(data map[string]string) error {
		revoked := parseRevocations(data)
		expired := time.Now().Add(-time.Minute).Unix() // by every replica's clock
		maps.DeleteFunc(revoked, func(_ string, expires int64) bool { return expires < expired })
		if len(revoked) >= maxRevocations {
			return refuse(ErrBusy, "the session cannot be signed out: %d others are, and have yet to expire",
				len(revoked))
		}
		revoked[who.revocationKey] = who.expires.Unix()
		text, err := json.Marshal(revoked)
		data[revokedKey] = string(text)
		return err
	})
	if err == nil {
		s.log.Info("signed out", "user", who.name)
	}
	return err
}
