package repo

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"foresail.dev/foresail/internal/repo/git"
	"foresail.dev/foresail/internal/repo/remote"
)

// ErrLocal refuses a source on this machine.
var ErrLocal = errors.New("local paths and file:// sources are turned off")

// access finds the credential for a URL. A password in the URL itself wins.
func (c *Client) access(ctx context.Context, address, project string, lookup Credentials) (remote.Access, error) {
	address = strings.TrimSpace(address)
	if isFileURL(address) && !c.options.AllowLocal {
		return remote.Access{}, ErrLocal
	}
	if c.options.Offline {
		return remote.Access{}, remote.ErrOffline
	}
	redacted := remote.Redact(address)
	a := remote.Access{URL: strings.TrimRight(lowerScheme(redacted), "/"), OwnLogins: lookup == nil}
	var err error
	if a.OwnLogins {
		a.Credential, err = remote.OwnLogin(a.URL)
	} else {
		a.Credential, err = lookup(ctx, redacted, project)
	}
	if err != nil || redacted == address {
		return a, err
	}
	u, err := url.Parse(address)
	if err != nil {
		return a, errors.New("the URL is not valid: escape special characters in its password")
	}
	if password, has := u.User.Password(); has || a.Password == "" {
		a.Username = u.User.Username()
		a.Password = password
	}
	return a, nil
}

// relatedAccess is for a repository that another one names. As with Git, it may share the login for their host.
func (c *Client) relatedAccess(
	ctx context.Context, parent remote.Access, address, project string,
) (remote.Access, error) {
	if isFileURL(address) && parent.URL != "" && !isFileURL(parent.URL) {
		return remote.Access{}, errors.New("a remote repository may not name one on this machine")
	}
	a, err := c.access(ctx, address, project, c.options.Credentials)
	if err == nil && a.Anonymous() && !parent.Anonymous() && git.Root(a.URL) == git.Root(parent.URL) {
		own := a.Credential
		a.Credential = parent.Credential
		a.LFS = a.LFS || own.LFS
	}
	return a, err
}

// expandAlias returns the URL for a Helm repository's @NAME or alias:NAME, and any other address as it is.
func (c *Client) expandAlias(address, project string) (url string, err error) {
	alias := strings.TrimPrefix(strings.TrimPrefix(address, "@"), "alias:")
	switch {
	case alias == address:
		return address, nil
	case c.options.Alias != nil:
		url = c.options.Alias(alias, project)
	default:
		url, err = remote.HelmAlias(alias)
	}
	if err == nil && url == "" {
		err = fmt.Errorf("no Helm repository has the name %q: add one, or write the URL in Chart.yaml", alias)
	}
	return url, err
}
