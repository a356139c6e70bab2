package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// serviceOptions are the ways in which Hadoop's application command manages services.
func serviceOptions() []option {
	const stepwise = "Bobbin rolls an upgrade out by itself: use -upgrade NAME -express FILE"
	byName := func(verb, help string) option {
		return option{name: verb, value: "NAME", help: help, with: []string{"appTypes"}, do: func(c *yarnCall) error { return c.service(verb, "--", c.value(verb)) }}
	}
	return []option{
		{name: "launch", value: "NAME FILE", help: "define a service from a Yarnfile, and start it", do: launchService, with: []string{"appTypes"}},
		byName("stop", "stop a service, and keep its definition"),
		byName("start", "start it again"),
		byName("destroy", "stop it and forget it"),
		{name: "flex", value: "NAME", help: "change how many instances a service has", do: flexService, with: []string{"component", "appTypes"}},
		{name: "component", value: "COMPONENT N", help: "with -flex: this many, or +N or -N"},
		{name: "upgrade", value: "NAME", help: "change a service's version", do: upgradeService, with: []string{"express", "cancel", "appTypes"}},
		{name: "express", value: "FILE", help: "with -upgrade: to this Yarnfile"},
		{name: "cancel", help: "with -upgrade: back to the one before"},
		{name: "save", refusal: "a service is defined when it is launched: use -launch, and -stop to keep it for later"},
		{name: "decommission", refusal: "Bobbin chooses which instances go: use -flex"},
		{name: "enableFastLaunch", refusal: "a service's master is the node's own program, so there is nothing to upload"},
		{name: "initiate", refusal: stepwise},
		{name: "instances", refusal: stepwise},
		{name: "components", refusal: stepwise},
		{name: "finalize", refusal: stepwise},
		{name: "autoFinalize", refusal: stepwise},
	}
}

// service runs one of the service command's verbs.
func (c *yarnCall) service(verb string, args ...string) error {
	if kind := c.value("appTypes"); kind != "" && !strings.EqualFold(kind, "yarn-service") {
		return fmt.Errorf("only the type yarn-service is managed by name, and not %q", kind)
	}
	dir, overrides := c.generic()
	if !overrides.empty() {
		return errors.New("a service's keys come from the configuration folder alone: put them in a copy of it, and name that with --conf")
	}
	root := newRoot()
	root.SetArgs(slices.Concat([]string{"service", verb, "--" + confFlag + "=" + dir, fmt.Sprint("--json=", c.has("json"))}, args))
	return root.ExecuteContext(c.ctx)
}

func launchService(c *yarnCall) error {
	args := c.values["launch"]
	if len(args) != 2 {
		return errors.New("write -launch NAME FILE")
	}
	return c.service("launch", "--name="+args[0], "--", args[1])
}

func flexService(c *yarnCall) error {
	pairs, args := c.values["component"], []string{"--", c.value("flex")}
	if len(pairs) == 0 || len(pairs)%2 != 0 {
		return errors.New("write -flex NAME -component COMPONENT N")
	}
	for pair := range slices.Chunk(pairs, 2) {
		args = append(args, strings.Join(pair, "="))
	}
	return c.service("flex", args...)
}

func upgradeService(c *yarnCall) error {
	switch {
	case c.has("express") == c.has("cancel"):
		return errors.New("-upgrade needs either -express FILE or -cancel")
	case c.has("cancel"):
		return c.service("upgrade", "--cancel", "--", c.value("upgrade"))
	}
	return c.service("upgrade", "--name="+c.value("upgrade"), "--", c.value("express"))
}
