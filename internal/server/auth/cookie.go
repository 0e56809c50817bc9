package auth

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	tokenCookie = "argocd.token"
	// A browser keeps 4 KiB in a cookie. A longer token is split as Argo CD splits it: the first part starts with
	// the number of parts and a colon, and the others are in argocd.token-1 and so on.
	cookieLength = 3900
	maxCookies   = 20
)

// TokenOf returns the token of a request, or "".
func TokenOf(header http.Header) string {
	if token := header.Get("Token"); token != "" {
		return token
	}
	if scheme, token, _ := strings.Cut(header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return cookieToken(header)
}

func cookieToken(header http.Header) string {
	count, token, isSplit := strings.Cut(readCookie(header, tokenCookie), ":")
	if !isSplit {
		return count
	}
	parts := []string{token}
	total, _ := strconv.Atoi(count)
	for i := 1; i < min(total, maxCookies); i++ {
		parts = append(parts, readCookie(header, partName(i)))
	}
	return strings.Join(parts, "")
}

func partName(i int) string {
	if i == 0 {
		return tokenCookie
	}
	return fmt.Sprintf("%s-%d", tokenCookie, i)
}

func readCookie(header http.Header, name string) string {
	if cookie, err := (&http.Request{Header: header}).Cookie(name); err == nil {
		return cookie.Value
	}
	return ""
}

// SetCookie gives a browser its token, or takes it away for "".
func (s *Service) SetCookie(response, request http.Header, token string) {
	secure := strings.HasPrefix(request.Get("Origin"), "https:") || request.Get("X-Forwarded-Proto") == "https"
	setTokenCookies(response, request, token, secure)
}

func setTokenCookies(response, request http.Header, token string, secure bool) {
	parts := slices.Collect(slices.Chunk([]byte(token), cookieLength))
	for i := range maxCookies {
		var value string
		switch {
		case i == 0 && len(parts) > 1:
			value = fmt.Sprintf("%d:%s", len(parts), parts[0])
		case i < len(parts):
			value = string(parts[i])
		case i > 0 && readCookie(request, partName(i)) == "":
			continue
		}
		response.Add("Set-Cookie", newCookie(partName(i), value, secure).String())
	}
}

// newCookie returns a cookie that scripts cannot read. With no value it deletes the cookie.
func newCookie(name, value string, secure bool) *http.Cookie {
	cookie := &http.Cookie{
		Name: name, Value: value, Path: "/", HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode,
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	return cookie
}
