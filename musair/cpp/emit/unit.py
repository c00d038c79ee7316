"""What all the functions of one C++ file share: its language, its types and its global names."""

from dataclasses import dataclass

from xdsl.dialects.builtin import MemRefType, ModuleOp, SymbolRefAttr, VectorType
from xdsl.ir import Attribute, Operation

from musair.analysis.ranges import Ranges
from musair.analysis.strided import is_static
from musair.analysis.symbols import symbols_of
from musair.cpp.emit.numbers import number_type
from musair.cpp.emit.text import Names
from musair.dialects import musa, tce
from musair.dialects.common.matrix_rules import element_of
from musair.upstream.checks import require


@dataclass(frozen=True)
class Language:
    """`api` starts the names of the runtime, and `vendor` is in those of the narrow floats."""

    name: str
    api: str
    vendor: str
    has_engines: bool


MUSA = Language("MUSA", "musa", "mt", has_engines=True)
CUDA = Language("CUDA", "cuda", "nv", has_engines=False)

_FIXED_TYPES: dict[type[Attribute], str] = {
    musa.PointerType: "char *",
    musa.TensorDescType: "MUtensorDescriptor",
    musa.Im2colParamsType: "MUconvParamer",
    musa.ConvParamsType: "MUdirectConvParamer",
    musa.StreamType: "{}Stream_t",
    musa.EventType: "{}Event_t",
}
_MATRIX_ELEMENTS = {
    "tf32": "{}::precision::tf32",
    "s4": "{}::precision::s4",
    "s8": "signed char",
    "u8": "unsigned char",
}
_OF_ENGINES = (tce.FragmentType, tce.AccumulatorType, tce.DescriptorType, musa.types.EncodedType)
_ROLES = {tce.Role.A: "matrix_a", tce.Role.B: "matrix_b", tce.Role.ACC: "accumulator"}


def declaration(type: str, name: str) -> str:
    return type + name if type.endswith("*") else f"{type} {name}"


def pointer_to(type: str) -> str:
    return declaration(type, "*")


class TranslationUnit:
    """One C++ file. `definitions` collects the structs that its functions need."""

    def __init__(self, module: ModuleOp, language: Language, reserved: set[str]) -> None:
        self.language = language
        self.ranges = Ranges(module)
        self.names = Names(reserved)
        self.symbols = symbols_of(module)
        self.identifiers = {op: self.names.fresh(name) for name, op in self.symbols.items()}
        self.definitions: list[str] = []
        self._types: dict[Attribute, str] = {}

    def symbol(self, reference: SymbolRefAttr) -> Operation:
        name: str = reference.root_reference.data
        return self.symbols[name]

    def global_name(self, reference: SymbolRefAttr) -> str:
        return self.identifiers[self.symbol(reference)]

    def api(self, name: str) -> str:
        return self.language.api + name

    def require_engines(self, what: object) -> None:
        require(
            self.language.has_engines,
            f"{self.language.name} has nothing like {what}; use --emit-musa, "
            "or lower the program with --target mp_21, which has neither TME nor TCE",
        )

    def type(self, ir_type: Attribute) -> str:
        if ir_type not in self._types:
            self._types[ir_type] = self._spell(ir_type)
        return self._types[ir_type]

    def result_type(self, types: tuple[Attribute, ...]) -> str:
        """Several results are returned as a struct."""
        if len(types) > 1:
            return self.type(musa.StructType(types))
        return self.type(types[0]) if types else "void"

    def matrix_element(self, namespace: str, element: Attribute) -> str:
        spelling = _MATRIX_ELEMENTS.get(element_of(element).name)
        return spelling.format(namespace) if spelling else number_type(element)

    def _spell(self, ir_type: Attribute) -> str:
        if isinstance(ir_type, _OF_ENGINES):
            self.require_engines(ir_type)
        match ir_type:
            case VectorType():
                require(not ir_type.get_num_scalable_dims(), "a vector must have a fixed size")
                element = self.type(ir_type.element_type)
                return f"musair::Vector<{element}, {ir_type.element_count()}>"
            case MemRefType() if is_static(ir_type):
                return pointer_to(self.type(ir_type.element_type))
            case MemRefType():
                element = self.type(ir_type.element_type)
                return f"musair::Memref<{element}, {ir_type.get_num_dims()}>"
            case musa.ArrayType():
                return f"musair::Array<{self.type(ir_type.element)}, {ir_type.length.data}>"
            case musa.StructType():
                return self._define_struct(ir_type)
            case tce.FragmentType():
                return self._fragment("wmma", ir_type.role.data, ir_type)
            case tce.AccumulatorType():
                return pointer_to(self.accumulator(ir_type))
            case tce.DescriptorType():
                unit = ir_type.unit.data
                element = self.matrix_element(unit, ir_type.element)
                return f"{unit}::{unit}desc<{unit}::desc_{ir_type.role.data}, {element}>"
        fixed = _FIXED_TYPES.get(type(ir_type))
        return fixed.format(self.language.api) if fixed else number_type(ir_type)

    def accumulator(self, ir_type: tce.AccumulatorType) -> str:
        """The fragment that the handle points to."""
        return self._fragment(ir_type.unit.data, tce.Role.ACC, ir_type)

    def _fragment(
        self, unit: str, role: tce.Role, ir_type: tce.FragmentType | tce.AccumulatorType
    ) -> str:
        if role is tce.Role.ACC:
            rest = "float" if str(ir_type.element) == "f32" else "int"
        else:
            assert isinstance(ir_type, tce.FragmentType)
            assert isinstance(ir_type.major, musa.MajorAttr)
            element = self.matrix_element(unit, ir_type.element)
            rest = f"{element}, {unit}::{ir_type.major.data}_major"
        m, n, k = ir_type.shape
        return f"{unit}::fragment<{unit}::{_ROLES[role]}, {m}, {n}, {k}, {rest}>"

    def _define_struct(self, struct: musa.StructType) -> str:
        fields = [declaration(self.type(field), f"f{i}") for i, field in enumerate(struct.fields)]
        # No name from the IR is capitalised.
        name = f"Struct{len(self.definitions)}"
        aligned = (
            f"alignas({musa.alignment_of(struct)}) " if struct.least_alignment.data > 1 else ""
        )
        self.definitions.append(f"struct {aligned}{name} {{ {'; '.join(fields)}; }};")
        return name
