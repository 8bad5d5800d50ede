//! The C functions that inkwell names, and that this crate never reaches.
//!
//! Other linkers drop unused code before they look for what it calls. Microsoft's does not, so each needs a
//! definition. One that `forward` gains must leave this list.

macro_rules! define {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() {
            panic!(concat!("gpu-build does not forward `", stringify!($name), "` to LLVM"));
        }
    )*};
}

define! {
    LLVMAddCase LLVMAddGlobalMapping LLVMAddIncoming LLVMAddModule LLVMAddNamedMetadataOperand
    LLVMAlignOf LLVMAppendBasicBlockInContext LLVMAppendExistingBasicBlock LLVMArrayType
    LLVMBFloatTypeInContext LLVMBasicBlockAsValue LLVMBinaryCopyMemoryBuffer LLVMBinaryGetType
    LLVMBlockAddress LLVMBuildAddrSpaceCast LLVMBuildAggregateRet LLVMBuildAtomicRMW LLVMBuildBr
    LLVMBuildCallWithOperandBundles LLVMBuildCondBr LLVMBuildFence LLVMBuildFree
    LLVMBuildGlobalString LLVMBuildInvoke2 LLVMBuildMemCpy LLVMBuildMemMove LLVMBuildMemSet
    LLVMBuildRet LLVMBuildRetVoid LLVMBuildSwitch LLVMBuildUnreachable LLVMByteOrder
    LLVMCallFrameAlignmentOfType LLVMClearInsertionPosition LLVMConstAdd LLVMConstAllOnes
    LLVMConstArray2 LLVMConstBitCast LLVMConstExtractElement LLVMConstIntGetSExtValue
    LLVMConstIntOfArbitraryPrecision LLVMConstIntOfStringAndSize LLVMConstIntToPtr LLVMConstNSWAdd
    LLVMConstNSWNeg LLVMConstNSWSub LLVMConstNUWAdd LLVMConstNUWSub LLVMConstNamedStruct
    LLVMConstNeg LLVMConstNot LLVMConstNull LLVMConstPointerCast LLVMConstPointerNull
    LLVMConstPtrToInt LLVMConstReal LLVMConstRealGetDouble LLVMConstRealOfStringAndSize
    LLVMConstShuffleVector LLVMConstSub LLVMConstTrunc LLVMConstTruncOrBitCast LLVMConstXor
    LLVMCountIncoming LLVMCountParamTypes LLVMCountParams LLVMCreateDIBuilder
    LLVMCreateDIBuilderDisallowUnresolved LLVMCreateExecutionEngineForModule
    LLVMCreateGenericValueOfFloat LLVMCreateGenericValueOfInt LLVMCreateInterpreterForModule
    LLVMCreateJITCompilerForModule LLVMCreateMemoryBufferWithContentsOfFile
    LLVMCreateMemoryBufferWithMemoryRange LLVMCreateMemoryBufferWithSTDIN LLVMCreateOperandBundle
    LLVMCreateTargetData LLVMCreateTargetMachineOptions LLVMCreateTargetMachineWithOptions
    LLVMCreateTypeAttribute LLVMDIBuilderCreateArrayType LLVMDIBuilderCreateAutoVariable
    LLVMDIBuilderCreateBasicType LLVMDIBuilderCreateCompileUnit
    LLVMDIBuilderCreateConstantValueExpression LLVMDIBuilderCreateEnumerationType
    LLVMDIBuilderCreateEnumerator LLVMDIBuilderCreateExpression LLVMDIBuilderCreateFile
    LLVMDIBuilderCreateFunction LLVMDIBuilderCreateGlobalVariableExpression
    LLVMDIBuilderCreateLexicalBlock LLVMDIBuilderCreateMemberType LLVMDIBuilderCreateNameSpace
    LLVMDIBuilderCreateParameterVariable LLVMDIBuilderCreatePointerType
    LLVMDIBuilderCreateReferenceType LLVMDIBuilderCreateStructType LLVMDIBuilderCreateSubroutineType
    LLVMDIBuilderCreateTypedef LLVMDIBuilderCreateUnionType LLVMDIBuilderFinalize
    LLVMDIBuilderGetOrCreateSubrange LLVMDIBuilderInsertDbgValueRecordBefore
    LLVMDIBuilderInsertDeclareRecordAtEnd LLVMDIBuilderInsertDeclareRecordBefore
    LLVMDILocationGetColumn LLVMDILocationGetLine LLVMDILocationGetScope LLVMDITypeGetAlignInBits
    LLVMDITypeGetOffsetInBits LLVMDITypeGetSizeInBits LLVMDebugMetadataVersion LLVMDeleteBasicBlock
    LLVMDeleteFunction LLVMDisposeDIBuilder LLVMDisposeGenericValue LLVMDisposeOperandBundle
    LLVMDisposeRelocationIterator LLVMDisposeSymbolIterator LLVMDisposeTargetMachineOptions
    LLVMDoubleTypeInContext LLVMDumpModule LLVMDumpValue LLVMElementAtOffset
    LLVMEnablePrettyStackTrace LLVMFP128TypeInContext LLVMFinalizeFunctionPassManager
    LLVMFindFunction LLVMFloatTypeInContext LLVMFreeMachineCodeForFunction LLVMGenericValueIntWidth
    LLVMGenericValueToFloat LLVMGenericValueToInt LLVMGetAtomicRMWBinOp LLVMGetBasicBlockName
    LLVMGetBasicBlocks LLVMGetCallSiteAttributeCount LLVMGetCallSiteAttributes
    LLVMGetCallSiteStringAttribute LLVMGetComdat LLVMGetComdatSelectionKind
    LLVMGetCurrentDebugLocation2 LLVMGetDLLStorageClass LLVMGetDefaultTargetTriple
    LLVMGetElementAsConstant LLVMGetEnumAttributeKind LLVMGetExact LLVMGetExecutionEngineTargetData
    LLVMGetFCmpPredicate LLVMGetFirstTarget LLVMGetFunctionAddress LLVMGetGC
    LLVMGetGEPSourceElementType LLVMGetHostCPUFeatures LLVMGetHostCPUName LLVMGetICmpPredicate
    LLVMGetICmpSameSign LLVMGetIncomingValue LLVMGetIndices LLVMGetInlineAsm LLVMGetInsertBlock
    LLVMGetInstructionCallConv LLVMGetIntrinsicDeclaration LLVMGetIsDisjoint LLVMGetLastBasicBlock
    LLVMGetLastEnumAttributeKind LLVMGetLastFunction LLVMGetLastGlobal LLVMGetLastInstruction
    LLVMGetLastParam LLVMGetMetadata LLVMGetModuleDebugMetadataVersion LLVMGetModuleIdentifier
    LLVMGetNNeg LLVMGetNSW LLVMGetNUW LLVMGetNextTarget LLVMGetNumIndices
    LLVMGetNumOperandBundleArgs LLVMGetNumOperandBundles LLVMGetOperandBundleArgAtIndex
    LLVMGetOperandBundleAtIndex LLVMGetOperandBundleTag LLVMGetOperandUse LLVMGetOrInsertComdat
    LLVMGetOrdering LLVMGetParam LLVMGetParamTypes LLVMGetParams LLVMGetPersonalityFn LLVMGetPoison
    LLVMGetPreviousBasicBlock LLVMGetPreviousFunction LLVMGetPreviousGlobal LLVMGetRelocationOffset
    LLVMGetRelocationSymbol LLVMGetRelocationType LLVMGetRelocationTypeName
    LLVMGetRelocationValueString LLVMGetRelocations LLVMGetReturnType LLVMGetSection
    LLVMGetSectionAddress LLVMGetSectionContainsSymbol LLVMGetSourceFileName
    LLVMGetStringAttributeKind LLVMGetSymbolAddress LLVMGetSymbolName LLVMGetSymbolSize
    LLVMGetTailCallKind LLVMGetTargetDescription LLVMGetTargetFromName LLVMGetTargetMachineCPU
    LLVMGetTargetMachineFeatureString LLVMGetTargetMachineTarget LLVMGetTargetName
    LLVMGetThreadLocalMode LLVMGetTypeByName2 LLVMGetTypeContext LLVMGetUnnamedAddress
    LLVMGetUsedValue LLVMGetValueKind LLVMGetVersion LLVMGetVisibility LLVMGetVolatile
    LLVMGlobalSetMetadata LLVMHalfTypeInContext LLVMHasMetadata LLVMHasPersonalityFn
    LLVMInitializeFunctionPassManager LLVMInsertBasicBlockInContext LLVMInsertIntoBuilder
    LLVMInsertIntoBuilderWithName LLVMInstructionClone LLVMInstructionGetDebugLoc
    LLVMInstructionRemoveFromParent LLVMInstructionSetDebugLoc LLVMInt16TypeInContext
    LLVMInt1TypeInContext LLVMIntPtrTypeForASInContext LLVMIntPtrTypeInContext LLVMIntTypeInContext
    LLVMIntrinsicIsOverloaded LLVMIsABasicBlock LLVMIsAConstantArray LLVMIsAConstantDataVector
    LLVMIsAConstantVector LLVMIsATerminatorInst LLVMIsConditional LLVMIsConstant
    LLVMIsFunctionVarArg LLVMIsInBounds LLVMIsMultithreaded LLVMIsOpaqueStruct LLVMIsPackedStruct
    LLVMIsRelocationIteratorAtEnd LLVMIsTailCall LLVMIsUndef LLVMLinkInInterpreter LLVMLinkInMCJIT
    LLVMLoadLibraryPermanently LLVMLookupIntrinsicID LLVMMetadataTypeInContext
    LLVMMoveBasicBlockAfter LLVMMoveBasicBlockBefore LLVMMoveToContainingSection
    LLVMMoveToNextRelocation LLVMMoveToNextSymbol LLVMNormalizeTargetTriple
    LLVMObjectFileCopySymbolIterator LLVMObjectFileIsSymbolIteratorAtEnd LLVMPPCFP128TypeInContext
    LLVMParseIRInContext2 LLVMPassBuilderOptionsSetCallGraphProfile
    LLVMPassBuilderOptionsSetDebugLogging LLVMPassBuilderOptionsSetForgetAllSCEVInLoopUnroll
    LLVMPassBuilderOptionsSetLicmMssaNoAccForPromotionCap LLVMPassBuilderOptionsSetLicmMssaOptCap
    LLVMPassBuilderOptionsSetLoopInterleaving LLVMPassBuilderOptionsSetLoopUnrolling
    LLVMPassBuilderOptionsSetLoopVectorization LLVMPassBuilderOptionsSetMergeFunctions
    LLVMPassBuilderOptionsSetSLPVectorization LLVMPassBuilderOptionsSetVerifyEach LLVMPointerSize
    LLVMPointerSizeForAS LLVMPointerType LLVMPointerTypeIsOpaque LLVMPositionBuilder
    LLVMPositionBuilderAtEnd LLVMPreferredAlignmentOfGlobal LLVMPreferredAlignmentOfType
    LLVMRemoveBasicBlockFromParent LLVMRemoveCallSiteStringAttribute LLVMRemoveModule
    LLVMResetFatalErrorHandler LLVMRunFunction LLVMRunFunctionAsMain LLVMRunFunctionPassManager
    LLVMRunPassManager LLVMRunPassesOnFunction LLVMRunStaticConstructors LLVMRunStaticDestructors
    LLVMScalableVectorType LLVMSearchForAddressOfSymbol LLVMSetComdatSelectionKind
    LLVMSetCurrentDebugLocation2 LLVMSetDLLStorageClass LLVMSetExact LLVMSetGC LLVMSetICmpSameSign
    LLVMSetInstrParamAlignment LLVMSetIsDisjoint LLVMSetIsInBounds LLVMSetModuleIdentifier
    LLVMSetNNeg LLVMSetNSW LLVMSetNUW LLVMSetOrdering LLVMSetParamAlignment LLVMSetSection
    LLVMSetSourceFileName LLVMSetTailCall LLVMSetTailCallKind LLVMSetTargetMachineAsmVerbosity
    LLVMSetThreadLocal LLVMSetThreadLocalMode LLVMSetUnnamedAddress LLVMSetVisibility
    LLVMSetVolatile LLVMShutdown LLVMSizeOf LLVMSizeOfTypeInBits LLVMStoreSizeOfType
    LLVMStructCreateNamed LLVMStructGetTypeAtIndex LLVMStructSetBody LLVMStructTypeInContext
    LLVMTargetHasAsmBackend LLVMTargetHasJIT LLVMTargetHasTargetMachine LLVMTargetMachineEmitToFile
    LLVMTargetMachineOptionsSetABI LLVMTargetMachineOptionsSetCPU
    LLVMTargetMachineOptionsSetCodeGenOptLevel LLVMTargetMachineOptionsSetCodeModel
    LLVMTargetMachineOptionsSetFeatures LLVMTargetMachineOptionsSetRelocMode LLVMTypeIsSized
    LLVMValueAsBasicBlock LLVMValueIsBasicBlock LLVMVectorType LLVMVerifyFunction
    LLVMViewFunctionCFG LLVMViewFunctionCFGOnly LLVMWriteBitcodeToFD LLVMX86FP80TypeInContext
    LLVM_InitializeAllAsmParsers LLVM_InitializeAllAsmPrinters LLVM_InitializeAllDisassemblers
    LLVM_InitializeAllTargetInfos LLVM_InitializeAllTargetMCs LLVM_InitializeAllTargets
    LLVM_InitializeNativeAsmParser LLVM_InitializeNativeAsmPrinter LLVM_InitializeNativeDisassembler
    LLVM_InitializeNativeTarget
}
