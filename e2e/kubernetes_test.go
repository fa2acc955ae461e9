package e2e

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"example.com/drover/infra/testenv"
)

type podSpec struct {
	InitContainers []podContainer `yaml:"initContainers"`
	Containers     []podContainer
	Volumes        []podVolume
}

type podVolume struct {
	Name   string
	Secret struct {
		Name     string `yaml:"secretName"`
		Optional bool
	}
}

type podContainer struct {
	Name, Image string
	Command     []string
	Env         []struct{ Name string }
	EnvFrom     []struct {
		Secret struct {
			Name     string
			Optional bool
		} `yaml:"secretRef"`
	} `yaml:"envFrom"`
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	Resources struct{ Requests struct{ CPU, Memory string } }
}

func TestKubernetesPods(t *testing.T) {
	t.Parallel()
	dir, err := filepath.Abs("../infra/kubernetes")
	must(t, err)
	rendered := newUser(t).command(testenv.Need(t, "kustomize"), "build", dir).begin().wait()
	var drovers []string
	for text := range strings.SplitSeq(rendered.stdout, "\n---\n") {
		var object struct {
			Metadata struct{ Name string }
			Spec     struct{ Template struct{ Spec podSpec } }
		}
		must(t, yaml.Unmarshal([]byte(text), &object))
		name, pod := object.Metadata.Name, object.Spec.Template.Spec
		var milliCPUs int
		for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
			// A request that is left out equals the limit.
			requests := c.Resources.Requests
			milli, err := strconv.Atoi(strings.TrimSuffix(requests.CPU, "m"))
			if milliCPUs += milli; err != nil || !strings.HasSuffix(requests.CPU, "m") || requests.Memory == "" || milliCPUs > 1000 {
				t.Errorf("%s of %s requests %+v, and the pod %dm so far", c.Name, name, requests, milliCPUs)
			}
			if strings.Contains(c.Image, "/drover:") {
				drovers = append(drovers, name)
				checkDroverContainer(t, name, pod, c)
			}
		}
	}
	if slices.Sort(drovers); !slices.Equal(drovers, []string{"coordinator", "store", "worker"}) {
		t.Errorf("Drover runs in %q: %s", drovers, rendered.stderr)
	}
}

func checkDroverContainer(t *testing.T, name string, pod podSpec, c podContainer) {
	if c.Command != nil {
		t.Errorf("%s replaces the image's entry point", name)
	}
	if from := c.EnvFrom; len(from) != 1 || from[0].Secret.Name != "drover-s3" || !from[0].Secret.Optional {
		t.Errorf("%s takes its settings for S3 from %+v", name, from)
	}
	for _, v := range c.Env {
		if strings.HasPrefix(v.Name, "AWS_") || strings.HasPrefix(v.Name, "DROVER_S3_") {
			t.Errorf("%s sets %s, which hides the secret's", name, v.Name)
		}
	}
	var files podVolume
	for _, m := range c.Mounts {
		if i := slices.IndexFunc(pod.Volumes, func(v podVolume) bool { return v.Name == m.Name }); i >= 0 && m.Path == "/home/drover/.aws" {
			files = pod.Volumes[i]
		}
	}
	if files.Secret.Name != "drover-aws-files" || !files.Secret.Optional {
		t.Errorf("%s takes the AWS files from %+v", name, files)
	}
}
