package cli

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/wire"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/yarnpb"
	"github.com/bobbin-cluster/bobbin/internal/protocol"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

// A completer returns the words that could come next, for the shell to offer. It
// offers less, and says nothing, when the cluster does not answer.
type completer func(completing) []cobra.Completion

// completing returns a call to the cluster, or nil if there is none.
type completing func() *yarnCall

// completionPatience is how long the Tab key may hold a terminal.
const completionPatience = 3 * time.Second

// plainWord matches what no shell would expand. Users choose some queues' names,
// and bash evaluates the words that it is offered.
var plainWord = regexp.MustCompile(`^[\w.:@-]+(\t|$)`)

// offer completes a word, or the last item of a list that commas part.
func (f completer) offer(ctx context.Context, confDir, typed string) (matches []cobra.Completion) {
	ctx, cancel := context.WithTimeout(ctx, completionPatience)
	defer cancel()
	open := func() *yarnCall {
		cluster, err := remote.Open(remote.Options{ConfDir: confDir})
		if err != nil {
			return nil
		}
		context.AfterFunc(ctx, cluster.Close)
		return &yarnCall{ctx: ctx, cluster: cluster}
	}
	earlier := typed[:strings.LastIndexByte(typed, ',')+1]
	for _, word := range f(open) {
		if plainWord.MatchString(word) && strings.HasPrefix(earlier+word, typed) {
			matches = append(matches, earlier+word)
		}
	}
	return matches
}

// forCobra completes an argument or a flag of one of Bobbin's own commands.
func (f completer) forCobra(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return f.offer(cmd.Context(), confDir(cmd), typed), cobra.ShellCompDirectiveNoFileComp
}

// completeOptions completes a yarn command's options, and their values.
func completeOptions(options []option) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		var (
			last   option
			values int
			dir    string
		)
		for _, arg := range args {
			if !isValue(arg) {
				last, _ = findOption(arg, options)
				values = 0
				if _, arg, _ = strings.Cut(arg, "="); arg == "" {
					continue
				}
			}
			if values++; last.name == confFlag {
				dir = arg
			}
		}
		switch wantsValue := last.value != "" && (values == 0 || strings.HasSuffix(last.value, "...")); {
		case strings.HasPrefix(typed, "-"):
		case wantsValue && (last.value == "FOLDER" || last.name == confFlag):
			return nil, cobra.ShellCompDirectiveFilterDirs
		case wantsValue && last.complete != nil:
			return last.complete.offer(cmd.Context(), dir, typed), cobra.ShellCompDirectiveNoFileComp
		case values > 0 && strings.HasSuffix(last.value, " FILE"):
			return nil, cobra.ShellCompDirectiveDefault
		case wantsValue:
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		var names []cobra.Completion
		for _, o := range offered(options) {
			if strings.HasPrefix("-"+o.name, typed) {
				names = append(names, cobra.CompletionWithDesc("-"+o.name, o.help))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func words(list ...string) completer { return func(completing) []cobra.Completion { return list } }

func either(a, b completer) completer {
	return func(open completing) []cobra.Completion { return slices.Concat(a(open), b(open)) }
}

func fromCluster(list func(*yarnCall) []cobra.Completion) completer {
	return func(open completing) []cobra.Completion {
		if c := open(); c != nil {
			return list(c)
		}
		return nil
	}
}

var unfinished = []protocol.AppState{protocol.AppSubmitted, protocol.AppAccepted, protocol.AppRunning}

// fromApps offers a word for each application in these states, or in any, beside its name.
func fromApps(states []protocol.AppState, word func(protocol.AppReport) string) completer {
	return fromCluster(func(c *yarnCall) []cobra.Completion {
		reports, _ := c.cluster.List(c.ctx, states, nil, nil)
		return wire.Each(reports, func(r protocol.AppReport) string {
			return cobra.CompletionWithDesc(word(r), r.State.String()+" "+text.Line(r.Name))
		})
	})
}

var (
	appStateNames  = words("ALL", "NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED")
	nodeStateNames = words("NEW", "RUNNING", "UNHEALTHY", "DECOMMISSIONING", "DECOMMISSIONED", "LOST", "REBOOTED", "SHUTDOWN")

	anyApps      = fromApps(nil, func(r protocol.AppReport) string { return r.ID.String() })
	liveApps     = fromApps(unfinished, func(r protocol.AppReport) string { return r.ID.String() })
	liveAttempts = fromApps([]protocol.AppState{protocol.AppRunning}, func(r protocol.AppReport) string { return r.Attempt.ID.String() })

	liveContainers = fromCluster(func(c *yarnCall) (ids []cobra.Completion) {
		reports, _ := c.cluster.List(c.ctx, []protocol.AppState{protocol.AppRunning}, nil, nil)
		for _, r := range reports {
			containers, _ := c.containers(r.Attempt.ID)
			ids = append(ids, wire.Each(containers, func(k containerJSON) string { return k.ID })...)
		}
		return ids
	})
	nodeNames = fromCluster(func(c *yarnCall) []cobra.Completion {
		reports, _, _ := c.cluster.Nodes(c.ctx)
		return wire.Each(reports, func(r protocol.NodeReport) string { return cobra.CompletionWithDesc(r.ID.String(), r.State.String()) })
	})
	queueNames = fromCluster(func(c *yarnCall) []cobra.Completion {
		root, _ := c.queue("root", true)
		return wire.Each(descendants(root), (*yarnpb.QueueInfo).GetQueuePath)
	})
	labelNames = fromCluster(func(c *yarnCall) []cobra.Completion {
		labels, _ := c.labels()
		return wire.Each(labels, (*yarnpb.NodeLabel).GetName)
	})
)
