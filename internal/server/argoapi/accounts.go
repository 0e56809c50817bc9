package argoapi

import (
	"cmp"
	"strings"
	"time"

	"foresail.dev/foresail/internal/argo/rbac"
	"foresail.dev/foresail/internal/server/auth"
)

func describeAccount(account auth.Account) object {
	tokens := []any{}
	for _, token := range account.Tokens {
		tokens = append(tokens, object{"id": token.ID, "issuedAt": token.IssuedAt, "expiresAt": token.ExpiresAt})
	}
	return object{
		"name": account.Name, "enabled": account.Enabled, "capabilities": account.Capabilities, "tokens": tokens,
	}
}

func listAccounts(c *call, _ empty) (any, error) {
	items := []any{}
	for _, account := range c.api.options.Auth.Accounts(c.caller) {
		items = append(items, describeAccount(account))
	}
	return object{"items": items}, nil
}

func getAccount(c *call, q struct{ Name string }) (any, error) {
	account, err := c.api.options.Auth.Account(c.caller, q.Name)
	return describeAccount(account), err
}

func canI(c *call, q struct{ Resource, Action, Subresource string }) (any, error) {
	request := rbac.Request{Resource: rbac.Resource(q.Resource), Action: rbac.Action(q.Action), Object: q.Subresource}
	if err := request.Check(); err != nil {
		return nil, invalid("%w", err)
	}
	if parts := strings.Split(request.Object, "/"); len(parts) == 3 && request.Resource.EveryObject() == "*/*" {
		request.Object = rbac.AppObject(c.api.namespace(), parts[0], parts[1], parts[2])
	}
	if c.caller.Can(request.Resource, request.Action, request.Object) {
		return object{"value": "yes"}, nil
	}
	return object{"value": "no"}, nil
}

func updatePassword(c *call, q struct{ Name, CurrentPassword, NewPassword string }) (any, error) {
	c.object = cmp.Or(q.Name, c.caller.Subject)
	return empty{}, c.api.options.Auth.UpdatePassword(c.ctx, c.caller, q.Name, q.CurrentPassword, q.NewPassword)
}

// tokenRequest is about a token of an account, or of a project's role.
type tokenRequest struct {
	Name, Project, Role, ID string
	ExpiresIn, Iat          int64
}

func (q tokenRequest) lifetime() time.Duration {
	const century = 100 * 365 * 24 * 60 * 60 // more would overflow
	return time.Duration(max(0, min(q.ExpiresIn, century))) * time.Second
}

func createToken(c *call, q tokenRequest) (any, error) {
	c.object = q.Name
	token, err := c.api.options.Auth.CreateToken(c.ctx, c.caller, q.Name, q.ID, q.lifetime())
	return object{"token": token}, err
}

func deleteToken(c *call, q tokenRequest) (any, error) {
	c.object = q.Name
	return empty{}, c.api.options.Auth.DeleteToken(c.ctx, c.caller, q.Name, q.ID)
}

func createRoleToken(c *call, q tokenRequest) (any, error) {
	c.object = rbac.RoleSubject(q.Project, q.Role)
	token, err := c.api.options.Auth.CreateProjectToken(c.ctx, c.caller, q.Project, q.Role, q.ID, q.lifetime())
	return object{"token": token}, err
}

func deleteRoleToken(c *call, q tokenRequest) (any, error) {
	c.object = rbac.RoleSubject(q.Project, q.Role)
	return empty{}, c.api.options.Auth.DeleteProjectToken(c.ctx, c.caller, q.Project, q.Role, q.ID, q.Iat)
}

func signIn(c *call, q struct{ Username, Password string }) (any, error) {
	token, err := c.api.options.Auth.SignIn(c.ctx, q.Username, q.Password)
	if err == nil {
		c.api.options.Auth.EndEarlierSession(c.ctx, c.request.Header)
		c.setCookie(token)
	}
	return object{"token": token}, err
}

func signOut(c *call, _ empty) (any, error) {
	err := c.api.options.Auth.SignOut(c.ctx, auth.TokenOf(c.request.Header))
	if err == nil {
		c.setCookie("")
	}
	return object{"token": ""}, err
}

func (c *call) setCookie(token string) {
	if !isGRPC(c.request) {
		c.api.options.Auth.SetCookie(c.response.Header(), c.request.Header, token)
	}
}

func getUser(c *call, _ empty) (any, error) {
	if c.caller == nil || c.caller.Anonymous {
		return empty{}, nil
	}
	return object{"loggedIn": true, "username": c.caller.Name, "iss": c.caller.Issuer, "groups": c.caller.Groups}, nil
}
