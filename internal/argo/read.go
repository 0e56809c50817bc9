package argo

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	strictjson "sigs.k8s.io/json"

	"foresail.dev/foresail/internal/manifest"
)

// ReadApplication returns the one Application in a file, and ignores other objects.
func ReadApplication(file string, data []byte) (*Application, error) {
	objects, err := manifest.Parse(file, data)
	if err != nil {
		return nil, err
	}
	if len(objects) == 1 && objects[0].Key().GroupKind() != manifest.Application {
		return nil, objects[0].Errorf("expected one argoproj.io Application, found 0: this is kind %s in %s",
			objects[0].GetKind(), objects[0].GetAPIVersion())
	}
	objects = slices.DeleteFunc(objects, func(o *manifest.Object) bool {
		return o.Key().GroupKind() != manifest.Application
	})
	if len(objects) != 1 {
		return nil, fmt.Errorf("%s: expected one argoproj.io Application, found %d", file, len(objects))
	}
	object, app := objects[0], new(Application)
	spec, err := json.Marshal(map[string]any{"spec": object.Object["spec"]})
	if err != nil {
		return nil, object.Errorf("%w", err)
	}
	unknown, err := strictjson.UnmarshalStrict(spec, app)
	if err = errors.Join(append(unknown, explain(err))...); err != nil {
		return nil, object.Errorf("%w", err)
	}
	// The rest is read leniently: an exported Application has a status of any version.
	delete(object.Object, "spec")
	rest, err := json.Marshal(object.Object)
	if err == nil {
		err = explain(json.Unmarshal(rest, app))
	}
	if err != nil {
		return nil, object.Errorf("%w", err)
	}
	if len(app.Spec.AllSources()) == 0 {
		return nil, object.Errorf("the spec has neither source nor sources")
	}
	return app, nil
}

// explain words a type mismatch in YAML's terms instead of Go's.
func explain(err error) error {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	want := "a map"
	switch mismatch.Type.Kind() {
	case reflect.String:
		want = "a string: put its value in quotes"
	case reflect.Bool:
		want = "true or false, without quotes"
	case reflect.Int32, reflect.Int64:
		want = "a whole number"
	case reflect.Slice:
		want = "a list"
	}
	return fmt.Errorf("%s must be %s", mismatch.Field, want)
}

// Decode reads an Application as the cluster holds it. With an error, which is about its spec or operation,
// the result still has all that could be read, so that the error can be reported in its status.
func Decode(content map[string]any) (*Application, error) {
	app := new(Application)
	// A status is the controller's own, and what cannot be read of it is written anew.
	_ = Convert(content["metadata"], &app.ObjectMeta)
	_ = Convert(content["status"], &app.Status)
	written, err := json.Marshal(map[string]any{"spec": content["spec"], "operation": content["operation"]})
	if err != nil {
		return app, err
	}
	unknown, err := strictjson.UnmarshalStrict(written, app)
	return app, errors.Join(append(unknown, explain(err))...)
}

// Convert copies a value into one of another type, through JSON.
func Convert(from, into any) error {
	if packed, ok := from.(json.RawMessage); ok {
		return explain(json.Unmarshal(packed, into))
	}
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return explain(json.Unmarshal(data, into))
}

// DecodeProjectSpec reads an AppProject's spec, and refuses unknown fields. Convert would take a field that differs
// only in case for the real one, while the API server drops it.
func DecodeProjectSpec(content map[string]any) (spec ProjectSpec, err error) {
	written, err := json.Marshal(content["spec"])
	if err != nil {
		return spec, err
	}
	unknown, err := strictjson.UnmarshalStrict(written, &spec)
	return spec, errors.Join(append(unknown, explain(err))...)
}
