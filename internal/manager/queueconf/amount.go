package queueconf

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
)

// parseQuantity reads a number with an optional unit, such as 4096 or 4Gi, in t's own unit.
func parseQuantity(text string, t resource.Type) (int64, error) {
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	unit := text[len(number):]
	// Hadoop drops a fraction, and its own converter writes them.
	whole, fraction, _ := strings.Cut(conf.Trim(number), ".")
	n, err := conf.ParseInt(whole)
	if err != nil || strings.Trim(fraction, "0123456789") != "" || unit != "" && strings.Trim(fraction, "0") != "" {
		return 0, fmt.Errorf("%.40q is not an amount of %s: write a whole number, such as 4096 or 4Gi", text, t.Name)
	}
	if unit == "" {
		return n, nil
	}
	return resource.Convert(n, unit, t.Unit)
}

// parseRelative reads 50% or 2w, and reports false for any other suffix.
func parseRelative(text string) (amount scheduler.Amount, ok bool, err error) {
	number, percent := strings.CutSuffix(text, "%")
	amount.Unit = scheduler.InPercent
	if !percent {
		if number, ok = strings.CutSuffix(strings.ToLower(text), "w"); !ok {
			return amount, false, nil
		}
		amount.Unit = scheduler.InWeight
	}
	amount.Value, err = conf.ParseFloat(conf.Trim(number))
	return amount, true, err
}

// parseCapacity reads the Capacity scheduler's 50, 2w or [memory=4096,vcores=50%].
func parseCapacity(text string, types resource.Types) (scheduler.Amounts, error) {
	if strings.Contains(text, "=") {
		return parseNamed(text, types)
	}
	amount, ok, err := parseRelative(text)
	if !ok {
		amount.Value, err = conf.ParseFloat(text)
	}
	switch {
	case err != nil:
		return scheduler.Amounts{}, errors.New("is not a capacity: write a percentage such as 12.5, a weight such as 2w, or [memory=4096,vcores=4]")
	case ok && amount.Unit == scheduler.InWeight:
		return scheduler.Weight(amount.Value), nil
	}
	return scheduler.Percent(amount.Value), nil
}

// parseNamed reads a list of name=amount, with or without brackets.
func parseNamed(text string, types resource.Types) (scheduler.Amounts, error) {
	var amounts scheduler.Amounts
	for item := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"), ",") {
		if item = conf.Trim(item); item == "" {
			continue
		}
		name, value, ok := strings.Cut(item, "=")
		if !ok {
			return amounts, fmt.Errorf("%.40q is not of the form name=amount, as in memory-mb=4096, vcores=4", item)
		}
		if name, value = conf.Trim(name), conf.Trim(value); name == "memory" {
			name = types.At(resource.Memory).Name
		}
		i, ok := types.Index(name)
		if !ok {
			return amounts, fmt.Errorf("%.40q is not a resource: use memory-mb, vcores, or a name in yarn.resource-types", name)
		}
		amount, relative, err := parseRelative(value)
		if !relative {
			var n int64
			n, err = parseQuantity(value, types.At(i))
			amount = scheduler.Amount{Value: float64(n), Unit: scheduler.InAbsolute}
		} else if err != nil {
			err = fmt.Errorf("%.40q %w", value, err)
		}
		if err != nil {
			return amounts, err
		}
		amounts[i] = amount
	}
	return amounts, nil
}

// parseResources reads the Fair scheduler's "4096 mb, 4 vcores", "50%",
// "50% memory, 25% cpu" or "memory-mb=4096, vcores=4".
func parseResources(text string, types resource.Types) (scheduler.Amounts, error) {
	if strings.Contains(text, "=") {
		return parseNamed(text, types)
	}
	if amount, _, err := parseRelative(text); err == nil && strings.HasSuffix(text, "%") {
		return scheduler.Percent(amount.Value), nil
	}
	var amounts scheduler.Amounts
	for rest := strings.ToLower(strings.Join(strings.Fields(text), "")); rest != ""; {
		m := resourceTerm.FindStringSubmatch(rest)
		if m == nil {
			return amounts, errors.New(`is not an amount: write "4096 mb, 4 vcores", "50%" or "memory-mb=4096, vcores=4"`)
		}
		rest = rest[len(m[0]):]
		i, unit := resource.VCores, scheduler.InAbsolute
		if m[2] == "mb" || m[2] == "%memory" {
			i = resource.Memory
		}
		if m[2][0] == '%' {
			unit = scheduler.InPercent
		}
		value, err := conf.ParseFloat(m[1])
		if err != nil {
			return amounts, err
		}
		amounts[i] = scheduler.Amount{Value: value, Unit: unit}
	}
	return amounts, nil
}

var resourceTerm = regexp.MustCompile(`^(-?\d+\.?\d*)(mb|vcores?|%memory|%cpu),?`)

// parseVector reads a size, which cannot be a share of anything.
func parseVector(text string, types resource.Types) (resource.Vector, error) {
	var v resource.Vector
	amounts, err := parseResources(text, types)
	for i, amount := range amounts {
		if amount.Unit == scheduler.InPercent || amount.Unit == scheduler.InWeight {
			return v, errors.New("must be fixed amounts, such as memory-mb=4096, vcores=4")
		}
		v[i] = int64(min(amount.Value, 1<<62))
	}
	return v, err
}
