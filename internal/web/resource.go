package web

import (
	"math"

	"github.com/bobbin-cluster/bobbin/internal/resource"
)

type resourceInfo struct {
	Memory               int64 `json:"memory"`
	VCores               int64 `json:"vCores"`
	ResourceInformations struct {
		ResourceInformation []resourceInformation `json:"resourceInformation"`
	} `json:"resourceInformations"`
}

type resourceInformation struct {
	Name              string `json:"name"`
	Value             int64  `json:"value"`
	Units             string `json:"units"`
	ResourceType      string `json:"resourceType"`
	MinimumAllocation int64  `json:"minimumAllocation"`
	MaximumAllocation int64  `json:"maximumAllocation"`
}

func newResourceInfo(types resource.Types, v resource.Vector) resourceInfo {
	info := resourceInfo{Memory: v[resource.Memory], VCores: v[resource.VCores]}
	list := &info.ResourceInformations.ResourceInformation
	for i := range types.Len() {
		*list = append(*list, resourceInformation{
			Name: types.At(i).Name, Value: v[i], Units: types.At(i).Unit, ResourceType: "COUNTABLE", MaximumAllocation: math.MaxInt64,
		})
	}
	return info
}

// amountMap is how Hadoop writes a map from resource to amount.
type amountMap struct {
	Entry []amountEntry `json:"entry"`
}

type amountEntry struct {
	Key   string `json:"key"`
	Value int64  `json:"value"`
}

func newAmountMap(types resource.Types, v resource.Vector) (m amountMap) {
	for i := range types.Len() {
		m.Entry = append(m.Entry, amountEntry{types.At(i).Name, v[i]})
	}
	return m
}
