package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

// examples are the help's examples for the commands that are made from lists, or have only flags to show.
var examples = []string{
	"historyserver --conf /etc/bobbin",
	"nodemanager --conf /etc/bobbin",
	"resourcemanager --conf /etc/bobbin",

	"mapreduce grep logs errors 'ERROR (\\w+)' 1",
	"mapreduce pi 16 1000000",
	"mapreduce sort -D mapreduce.job.reduces=4 lines sorted",
	"mapreduce streaming -files map.py -input logs -output users -mapper map.py -reducer 'uniq -c'",
	"mapreduce teragen 10000000 records",
	"mapreduce terasort -D mapreduce.job.reduces=8 records sorted",
	"mapreduce teravalidate sorted report",
	"mapreduce wordcount hdfs://nn:8020/docs hdfs://nn:8020/counts",

	"service destroy hello",
	"service flex hello web=+2 --wait",
	"service launch Yarnfile --wait",
	"service list --json",
	"service lookup web http --service hello",
	"service start hello",
	"service status hello",
	"service stop hello",
	"service upgrade Yarnfile --wait",

	"store members",
	"store add rm3",
	"store remove rm3",
	"store handover rm2",
	"store snapshot",
	"store backup store.bak",
	"store restore store.bak --conf /etc/bobbin",
	"store recover --conf /etc/bobbin",

	"token create ada",
	"token list ada --json",
	"token revoke ada",
}

// addExamples gives each command that has no example those that use it.
func addExamples(cmd *cobra.Command) {
	if cmd.Example == "" {
		var lines []string
		for _, example := range examples {
			if line := "bobbin " + example; strings.HasPrefix(line+" ", cmd.CommandPath()+" ") {
				lines = append(lines, "  "+line)
			}
		}
		cmd.Example = strings.Join(lines, "\n")
	}
	for _, child := range cmd.Commands() {
		addExamples(child)
	}
}
