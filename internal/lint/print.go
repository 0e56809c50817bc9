package lint

import (
	"fmt"
	"io"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	m "foresail.dev/foresail/internal/manifest"
	"foresail.dev/foresail/internal/sync/plan"
)

// Count returns how many findings have a severity.
func Count(findings []Finding, severity Severity) (count int) {
	for _, f := range findings {
		if f.Severity == severity {
			count++
		}
	}
	return count
}

// Text writes findings as compilers do, so that editors can follow them, and then the totals.
func Text(w io.Writer, findings []Finding) {
	for _, f := range findings {
		if f.File != "" {
			fmt.Fprintf(w, "%s: ", f.Origin)
		}
		fmt.Fprintf(w, "%s: %s [%s]\n", f.Severity, f.headline(), f.Rule)
		if len(f.Apps) > 0 {
			fmt.Fprintf(w, "  In %s.\n", plan.List(f.Apps))
		}
		fmt.Fprintf(w, "  %s\n  Fix: %s\n\n", f.Consequence, f.Fix)
	}
	fmt.Fprintf(w, "%s, %s\n", counted(Count(findings, Error), Error), counted(Count(findings, Warning), Warning))
}

func counted(count int, severity Severity) string {
	if count == 1 {
		return "1 " + string(severity)
	}
	return fmt.Sprintf("%d %ss", count, severity)
}

func (f Finding) headline() string {
	if f.Object.Kind == "" {
		return f.Message
	}
	return f.Object.String() + ": " + f.Message
}

type object = map[string]any

// sarifEscapes keeps a name from reading as a link or a placeholder.
var sarifEscapes = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

// SARIF returns the findings as a SARIF 2.1.0 log, to be written as JSON.
func SARIF(findings []Finding, version string) any {
	rules, results := []object{}, []object{}
	for _, rule := range slices.Sorted(maps.Keys(summaries)) {
		rules = append(rules, object{"id": rule, "shortDescription": object{"text": summaries[rule]}})
	}
	for _, f := range findings {
		result := object{
			"ruleId": f.Rule, "level": f.Severity,
			"message": object{"text": sarifEscapes.Replace(fmt.Sprintf("%s. %s Fix: %s", f.headline(),
				f.Consequence, f.Fix))},
			"partialFingerprints": object{"finding/v1": m.Hash([]any{f.Rule, f.Object, f.Message})},
		}
		if f.File != "" {
			result["locations"] = []object{{
				"physicalLocation": object{
					"artifactLocation": object{"uri": fileURI(f.File)},
					"region":           object{"startLine": max(f.Line, 1)},
				},
				"logicalLocations": []object{{
					"name":               f.Object.String(),
					"fullyQualifiedName": f.Object.ID(),
					"kind":               "resource",
				}},
			}}
		}
		results = append(results, result)
	}
	return object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0",
		"runs": []object{{
			"tool":    object{"driver": object{"name": "foresail", "version": version, "rules": rules}},
			"results": results,
		}},
	}
}

func fileURI(file string) string {
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(file))}
	if filepath.IsAbs(file) {
		uri.Scheme = "file"
		uri.Path = "/" + strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}
