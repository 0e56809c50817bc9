// Package sso has the parts of a browser's sign-in with OpenID Connect that the UI and the server share.
package sso

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const (
	attemptLength = 10 * time.Minute
	// These bound what abandoned sign-ins add to each of a browser's requests.
	mostAttempts, longestNext = 8, 512
)

// Attempt is a sign-in that a browser has begun.
type Attempt struct {
	state, nonce, verifier string
	// Next is the page that was asked for.
	Next string
}

// Cookies keep each attempt in the browser that began it, so that any replica can finish it, and no other browser.
// Each has a cookie of its own, as several tabs may be signing in at once.
type Cookies struct{ Secure bool }

func (c Cookies) cookie(state string) *http.Cookie {
	name := "foresail-sign-in-" + state
	if c.Secure {
		name = "__Host-" + name
	}
	return &http.Cookie{
		Name: name, Path: "/", MaxAge: -1, HttpOnly: true, Secure: c.Secure, SameSite: http.SameSiteLaxMode,
	}
}

// Begin returns the provider's address, to which the browser is to be sent.
func (c Cookies) Begin(
	w http.ResponseWriter, r *http.Request, config oauth2.Config, next string, options ...oauth2.AuthCodeOption,
) string {
	prefix := c.cookie("").Name
	isOther := func(held *http.Cookie) bool { return !strings.HasPrefix(held.Name, prefix) }
	open := slices.DeleteFunc(r.Cookies(), isOther)
	for _, oldest := range open[:max(0, len(open)-mostAttempts+1)] { // a browser sends the oldest first
		http.SetCookie(w, c.cookie(strings.TrimPrefix(oldest.Name, prefix)))
	}
	if len(next) > longestNext {
		next, _, _ = strings.Cut(next[:longestNext], "?")
	}
	a := Attempt{state: rand.Text(), nonce: rand.Text(), verifier: oauth2.GenerateVerifier()}
	cookie := c.cookie(a.state)
	cookie.Value = url.Values{"nonce": {a.nonce}, "verifier": {a.verifier}, "next": {next}}.Encode()
	cookie.MaxAge = int(attemptLength.Seconds())
	http.SetCookie(w, cookie)
	return config.AuthCodeURL(a.state, append(options, oidc.Nonce(a.nonce), oauth2.S256ChallengeOption(a.verifier))...)
}

// Take returns the attempt that the provider's answer is for, even if that is a refusal, and forgets it.
func (c Cookies) Take(w http.ResponseWriter, r *http.Request) (Attempt, error) {
	answer := r.URL.Query()
	spent := c.cookie(answer.Get("state"))
	held, err := r.Cookie(spent.Name)
	var kept url.Values
	if err == nil {
		http.SetCookie(w, spent)
		kept, _ = url.ParseQuery(held.Value)
	}
	a := Attempt{state: answer.Get("state"), nonce: kept.Get("nonce"), verifier: kept.Get("verifier")}
	a.Next = kept.Get("next")
	switch {
	case a.state == "" || a.nonce == "":
		return a, errors.New("it was not begun in this browser, or took too long")
	case answer.Has("error"):
		return a, fmt.Errorf("the provider says: %s", cmp.Or(answer.Get("error_description"), answer.Get("error")))
	}
	return a, nil
}

// Grant is what a provider gives for a code.
type Grant struct {
	Tokens *oauth2.Token
	// RawID is the ID token, and Claims is what that says.
	RawID   string
	Subject string
	Claims  map[string]any
}

// Verifier checks an ID token.
type Verifier func(ctx context.Context, raw string) (*oidc.IDToken, error)

// Redeem trades a code for tokens that belong to this attempt. The context names the HTTP client.
func (a Attempt) Redeem(
	ctx context.Context, config oauth2.Config, verify Verifier, code string, options ...oauth2.AuthCodeOption,
) (g Grant, err error) {
	g.Tokens, err = config.Exchange(ctx, code, append(options, oauth2.VerifierOption(a.verifier))...)
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its body may quote the client's secret
		return g, fmt.Errorf("the provider refused the code: %s", cmp.Or(refused.ErrorCode, refused.Response.Status))
	}
	if err != nil {
		return g, err
	}
	g.RawID, _ = g.Tokens.Extra("id_token").(string)
	token, err := verify(ctx, g.RawID)
	if err != nil {
		return g, err
	}
	if token.Nonce != a.nonce {
		return g, errors.New("the ID token was issued for another sign-in")
	}
	g.Subject = token.Subject
	return g, token.Claims(&g.Claims)
}

// ReturnURL takes only a path and a query from the browser, so that a link cannot send anyone on to another site.
func ReturnURL(base, asked string) string {
	home, err := url.Parse(base)
	if err != nil {
		return "/"
	}
	if next, err := url.Parse(asked); err == nil && asked != "" {
		home.Path = "/" + strings.TrimLeft(next.Path, "/")
		home.RawQuery = next.RawQuery
	}
	return cmp.Or(home.String(), "/")
}
