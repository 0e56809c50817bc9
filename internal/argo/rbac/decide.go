package rbac

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxRoleDepth is how many "g" lines may lie between a subject and a rule, as in Argo CD.
const maxRoleDepth = 10

// Subject is who asks. An anonymous one has no name.
type Subject struct {
	Name   string
	Groups []string
	// Local is set for an account or a project's role, as against a user of the OIDC provider.
	Local bool
}

// Verdict answers a request, and says why.
type Verdict struct {
	Allowed bool `json:"allowed"`
	// Line is the "p" line that allows or denies. It is nil if none matches.
	Line *Line `json:"line,omitempty"`
	// As is the name, group or default role to which the line applies.
	As string `json:"as,omitempty"`
	// ByDefault is set if As is the role of policy.default.
	ByDefault bool `json:"byDefault,omitempty"`
	// Through holds the "g" lines that lead from As to the line's subject.
	Through []Line `json:"through,omitempty"`
	// Unbound holds the groups that a line would allow, if they were in any "g" line.
	Unbound []string `json:"unbound,omitempty"`
}

// Explain returns the reason in words, a line at a time.
func (v Verdict) Explain() []string {
	if v.Line == nil {
		lines := []string{"no line allows it"}
		for _, group := range v.Unbound {
			lines = append(lines, "the lines of the group "+group+` count only once a "g" line gives it a role`)
		}
		return lines
	}
	lines := []string{"denied by " + v.Line.String()}
	if v.Allowed {
		lines = []string{"allowed by " + v.Line.String()}
	}
	if v.ByDefault {
		lines = append(lines, fmt.Sprintf("through policy.default: %s", v.As))
	}
	for _, binding := range v.Through {
		lines = append(lines, "through "+binding.String())
	}
	return lines
}

// Decide allows a request if the default role, the subject's name or any one of its groups is allowed it.
// A deny line binds only the name or group that it applies to.
func (p *Policy) Decide(who Subject, q Request) Verdict {
	if p.adminOnly && (who.Name != Admin || !who.Local) {
		return Verdict{}
	}
	sets := ruleSets{builtIn(), p.global}
	if verdict := sets.decide(p.defaultRole, q); verdict.Allowed {
		verdict.ByDefault = true
		return verdict
	}
	if roles := p.projects[q.project()]; roles != nil {
		if own, _, isRole := SplitRoleSubject(who.Name); isRole && own != q.project() {
			return Verdict{}
		}
		sets = append(sets, roles)
	}
	verdict := sets.decide(who.Name, q)
	var unbound []string
	for _, group := range who.Groups {
		if verdict.Allowed {
			break
		}
		switch next := sets.decide(group, q); {
		case !sets.binds(group): // as in Argo CD, a group that is in no "g" line has no rights
			if next.Allowed {
				unbound = append(unbound, group)
			}
		case next.Allowed || verdict.Line == nil:
			verdict = next
		}
	}
	if verdict.Line == nil {
		verdict.Unbound = unbound
	}
	return verdict
}

// Binds reports whether a group has a role, in the policy or in any project.
func (p *Policy) Binds(group string) bool {
	return slices.AppendSeq(ruleSets{builtIn(), p.global}, maps.Values(p.projects)).binds(group)
}

// InheritanceKey is the key of argocd-cm that, if false, has DecideInheriting take the place of Decide.
const InheritanceKey = "server.rbac.disableApplicationFineGrainedRBACInheritance"

// DecideInheriting lets the right to update or delete an app cover its objects, as Argo CD 2 did.
func (p *Policy) DecideInheriting(who Subject, q Request) Verdict {
	verb, _, _ := strings.Cut(string(q.Action), "/")
	whole := Request{Resource: q.Resource, Action: Action(verb), Object: q.Object}
	if whole != q && q.Resource == Applications && (whole.Action == Update || whole.Action == Delete) {
		if verdict := p.Decide(who, whole); verdict.Allowed {
			return verdict
		}
	}
	return p.Decide(who, q)
}

type ruleSets []*ruleSet

func (sets ruleSets) binds(subject string) bool {
	return slices.ContainsFunc(sets, func(set *ruleSet) bool { return len(set.bindings[subject]) > 0 })
}

// decide looks at the lines of one subject and of its roles. A deny beats every allow.
func (sets ruleSets) decide(subject string, q Request) (verdict Verdict) {
	if subject == "" {
		return verdict
	}
	for _, role := range sets.rolesOf(subject) {
		for _, set := range sets {
			rules := set.rules[role.name]
			for i := range rules {
				rule := &rules[i]
				if verdict.Allowed && !rule.denies || !rule.matches(q) {
					continue
				}
				verdict = Verdict{Allowed: !rule.denies, Line: &rule.line, As: subject, Through: role.through}
				if rule.denies {
					return verdict
				}
			}
		}
	}
	return verdict
}

// heldRole is a role that a subject has, with the lines that give it.
type heldRole struct {
	name    string
	through []Line
}

// rolesOf returns a subject itself and then its roles, the nearest first.
func (sets ruleSets) rolesOf(subject string) []heldRole {
	held := []heldRole{{name: subject}}
	for i := 0; i < len(held) && len(held[i].through) < maxRoleDepth; i++ {
		for _, set := range sets {
			for _, b := range set.bindings[held[i].name] {
				if !slices.ContainsFunc(held, func(role heldRole) bool { return role.name == b.role }) {
					held = append(held, heldRole{name: b.role, through: append(slices.Clip(held[i].through), b.line)})
				}
			}
		}
	}
	return held
}
