package sso

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
)

const failurePage = `<!doctype html><html lang="en"><meta charset="utf-8">` +
	`<meta name="viewport" content="width=device-width, initial-scale=1"><title>%[1]s · Foresail</title>` +
	`<link rel="stylesheet" href="/static/base.css"><main><div class="card sign-in"><h1>%[1]s</h1>` +
	`<p class="notice" role="alert">%[2]s</p><a class="button primary" id="again" href="%[3]s">Try again</a>` +
	`<a class="button" id="back" href="%[4]s">Back to Foresail</a></div></main></html>` + "\n"

// FailSignIn answers with a page that says why, and leads on to the page that was asked for.
func FailSignIn(w http.ResponseWriter, cause error, next string) {
	back := ReturnURL("", next)
	again := "/auth/login?" + url.Values{"next": {back}}.Encode()
	fail(w, http.StatusUnauthorized, "The sign-in failed", cause.Error(), again, back)
}

// FailSignOut answers with a page that says that the session goes on.
func FailSignOut(w http.ResponseWriter, cause error) {
	fail(w, http.StatusServiceUnavailable, "You are still signed in", "The sign-out failed: "+cause.Error(),
		"/auth/logout", "/")
}

func fail(w http.ResponseWriter, code int, title, reason, again, back string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; frame-ancestors 'none'")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(code)
	fmt.Fprintf(w, failurePage, title, html.EscapeString(reason), html.EscapeString(again), html.EscapeString(back))
}
