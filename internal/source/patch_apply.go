package source

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/labels"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"foresail.dev/foresail/internal/argo"
	"foresail.dev/foresail/internal/manifest"
)

func (s *session) patch() error {
	for _, patch := range s.request.Patches {
		target, err := newSelector(patch.Target)
		if err != nil {
			return fmt.Errorf("%s: %w", patch.Origin, err)
		}
		var objects []*manifest.Object
		matched := false
		for _, o := range s.parser.Objects {
			if !target.matches(o, s.request.Namespace) {
				objects = append(objects, o)
				continue
			}
			patched, err := patch.apply(o, &s.parser)
			if err != nil {
				return fmt.Errorf("%s: %s: %w", patch.Origin, o.Key(), err)
			}
			objects, matched = append(objects, patched...), true
		}
		if s.parser.Objects = objects; !matched {
			s.warnf("%s (%s/%s) matches nothing", patch.Origin, cmp.Or(patch.Target.Kind, "*"), cmp.Or(patch.Target.Name, "*"))
		}
	}
	return nil
}

// apply returns the patched object, or none if the patch deletes it.
func (p Patch) apply(o *manifest.Object, parser *manifest.Parser) ([]*manifest.Object, error) {
	change := p.merge
	if p.Body[0] == '[' {
		change = func(o *manifest.Object) ([]byte, error) { return p.operate(o, parser.MaxDocumentBytes) }
	}
	text, err := change(o)
	if err != nil {
		return nil, err
	}
	return parser.Reread(o, text)
}

func (p Patch) operate(o *manifest.Object, limit int) ([]byte, error) {
	operations, err := jsonpatch.DecodePatch(p.Body)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(o.Object)
	if err != nil {
		return nil, err
	}
	for _, operation := range operations {
		at, _ := operation.Path() // checked on decoding
		options := jsonpatch.NewApplyOptions()
		options.EnsurePathExistsOnAdd = strings.Contains(at, "/metadata/annotations/") || strings.Contains(at, "/metadata/labels/")
		if options.EnsurePathExistsOnAdd && !underMetadata.MatchString(at) {
			return nil, fmt.Errorf("cannot %s %s: write a slash in a key as ~1", operation.Kind(), at)
		}
		if text, err = (jsonpatch.Patch{operation}).ApplyWithOptions(text, options); err != nil {
			return nil, fmt.Errorf("cannot %s %s: the object lacks that path or value", operation.Kind(), at)
		}
		if len(text) > limit {
			return nil, fmt.Errorf("the object grows past the limit of %d bytes", limit)
		}
	}
	return text, nil
}

var underMetadata = regexp.MustCompile(`/metadata/(annotations|labels)/[^/]*$`)

// merge is strategic for built-in kinds. For others, as in kubectl and Kustomize, lists are replaced.
func (p Patch) merge(o *manifest.Object) ([]byte, error) {
	var changes map[string]any
	if err := kjson.Unmarshal(p.Body, &changes); err != nil || changes["$patch"] == "delete" {
		return nil, err
	}
	// These only say what the patch is for.
	delete(changes, "apiVersion")
	delete(changes, "kind")
	delete(manifest.Map(changes, "metadata"), "name")
	delete(manifest.Map(changes, "metadata"), "namespace")
	patch, patchErr := json.Marshal(changes)
	text, err := json.Marshal(o.Object)
	if err = errors.Join(err, patchErr); err != nil {
		return nil, err
	}
	typed, err := scheme.Scheme.New(o.GroupVersionKind())
	if err != nil {
		return jsonpatch.MergePatch(text, patch)
	}
	if text, err = strategicpatch.StrategicMergePatch(text, patch, typed); err != nil {
		return nil, errors.New(printedMap.ReplaceAllString(err.Error(), "an item"))
	}
	return text, nil
}

// printedMap finds content in an error, where it could show a password.
var printedMap = regexp.MustCompile(`(?s)(map: )?map\[.*\]`)

// selector matches as Kustomize's targets do: by whole regular expressions and label selectors.
type selector struct {
	identity            [5]*regexp.Regexp
	labels, annotations labels.Selector
}

func newSelector(t argo.PatchTarget) (s selector, err error) {
	for i, pattern := range []string{t.Group, t.Version, t.Kind, t.Name, t.Namespace} {
		if s.identity[i], err = regexp.Compile("^(?:" + cmp.Or(strings.TrimSpace(pattern), ".*") + ")$"); err != nil {
			return s, fmt.Errorf("target: %q is not a regular expression", pattern)
		}
	}
	if s.labels, err = labels.Parse(t.LabelSelector); err != nil {
		return s, fmt.Errorf("target.labelSelector: %w", err)
	}
	if s.annotations, err = labels.Parse(t.AnnotationSelector); err != nil {
		return s, fmt.Errorf("target.annotationSelector: %w", err)
	}
	return s, nil
}

func (s selector) matches(o *manifest.Object, namespace string) bool {
	gvk := o.GroupVersionKind()
	for i, value := range []string{gvk.Group, gvk.Version, gvk.Kind, o.Key().Name, cmp.Or(o.GetNamespace(), namespace)} {
		if !s.identity[i].MatchString(value) {
			return false
		}
	}
	return s.labels.Matches(labels.Set(o.GetLabels())) && s.annotations.Matches(labels.Set(o.GetAnnotations()))
}
