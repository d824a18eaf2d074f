; ModuleID = 'kernel.cu'
source_filename = "kernel.cu"
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%struct.float4 = type { float, float, float, float }

@_ZZ1kE4tile = internal unnamed_addr addrspace(3) global [32 x %struct.float4] undef, align 16

; Function Attrs: convergent mustprogress noinline norecurse nounwind
define dso_local ptx_kernel void @k(ptr noalias noundef writeonly captures(none) %0, ptr noalias noundef readonly captures(none) %1) local_unnamed_addr #0 !dbg !6 {
  %3 = tail call i32 @llvm.nvvm.read.ptx.sreg.tid.x(), !dbg !10
  %4 = zext nneg i32 %3 to i64, !dbg !11
  %5 = getelementptr inbounds nuw %struct.float4, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE4tile to ptr), i64 %4, !dbg !11
  %6 = getelementptr inbounds nuw %struct.float4, ptr %1, i64 %4, !dbg !12
  %7 = load float, ptr %6, align 16, !dbg !13
  %8 = getelementptr inbounds nuw i8, ptr %6, i64 4, !dbg !17
  %9 = load float, ptr %8, align 4, !dbg !17
  %10 = getelementptr inbounds nuw i8, ptr %6, i64 8, !dbg !18
  %11 = load float, ptr %10, align 8, !dbg !18
  %12 = getelementptr inbounds nuw i8, ptr %6, i64 12, !dbg !19
  %13 = load float, ptr %12, align 4, !dbg !19
  store float %7, ptr %5, align 16, !dbg !20
  %14 = getelementptr inbounds nuw i8, ptr %5, i64 4, !dbg !21
  store float %9, ptr %14, align 4, !dbg !22
  %15 = getelementptr inbounds nuw i8, ptr %5, i64 8, !dbg !23
  store float %11, ptr %15, align 8, !dbg !24
  %16 = getelementptr inbounds nuw i8, ptr %5, i64 12, !dbg !25
  store float %13, ptr %16, align 4, !dbg !26
  tail call void asm sideeffect "", "~{memory}"() #3, !dbg !27, !srcloc !28
  tail call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0), !dbg !27
  tail call void asm sideeffect "", "~{memory}"() #3, !dbg !27, !srcloc !28
  %17 = getelementptr inbounds nuw %struct.float4, ptr %0, i64 %4, !dbg !29
  %18 = sub nsw i32 31, %3, !dbg !30
  %19 = zext i32 %18 to i64, !dbg !31
  %20 = getelementptr inbounds nuw %struct.float4, ptr addrspacecast (ptr addrspace(3) @_ZZ1kE4tile to ptr), i64 %19, !dbg !31
  %21 = load float, ptr %20, align 16, !dbg !32
  %22 = getelementptr inbounds nuw i8, ptr %20, i64 4, !dbg !34
  %23 = load float, ptr %22, align 4, !dbg !34
  %24 = getelementptr inbounds nuw i8, ptr %20, i64 8, !dbg !35
  %25 = load float, ptr %24, align 8, !dbg !35
  %26 = getelementptr inbounds nuw i8, ptr %20, i64 12, !dbg !36
  %27 = load float, ptr %26, align 4, !dbg !36
  store float %21, ptr %17, align 16, !dbg !37
  %28 = getelementptr inbounds nuw i8, ptr %17, i64 4, !dbg !38
  store float %23, ptr %28, align 4, !dbg !39
  %29 = getelementptr inbounds nuw i8, ptr %17, i64 8, !dbg !40
  store float %25, ptr %29, align 8, !dbg !41
  %30 = getelementptr inbounds nuw i8, ptr %17, i64 12, !dbg !42
  store float %27, ptr %30, align 4, !dbg !43
  ret void, !dbg !44
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x() #1

; Function Attrs: convergent nocallback nounwind
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32) #2

attributes #0 = { convergent mustprogress noinline norecurse nounwind "no-trapping-math"="true" "nvvm.maxntid"="64" "stack-protector-buffer-size"="8" "target-cpu"="sm_75" "target-features"="+ptx64,+sm_75" "uniform-work-group-size"="true" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent nocallback nounwind }
attributes #3 = { convergent nounwind }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4}
!llvm.ident = !{!5}

!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, producer: "clang version 22.1.6", isOptimized: true, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "<stdin>", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{i32 1, !"wchar_size", i32 4}
!4 = !{i32 4, !"nvvm-reflect-ftz", i32 0}
!5 = !{!"clang version 22.1.6"}
!6 = distinct !DISubprogram(name: "k", scope: !7, file: !7, line: 3, type: !8, scopeLine: 4, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!7 = !DIFile(filename: "kernel.cu", directory: "")
!8 = !DISubroutineType(types: !9)
!9 = !{}
!10 = !DILocation(line: 6, column: 18, scope: !6)
!11 = !DILocation(line: 6, column: 13, scope: !6)
!12 = !DILocation(line: 6, column: 32, scope: !6)
!13 = !DILocation(line: 3, column: 18, scope: !14, inlinedAt: !16)
!14 = distinct !DISubprogram(name: "copy_quad", scope: !15, file: !15, line: 2, type: !8, scopeLine: 2, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!15 = !DIFile(filename: "./0-quad.cuh", directory: "")
!16 = distinct !DILocation(line: 6, column: 3, scope: !6)
!17 = !DILocation(line: 3, column: 30, scope: !14, inlinedAt: !16)
!18 = !DILocation(line: 3, column: 42, scope: !14, inlinedAt: !16)
!19 = !DILocation(line: 3, column: 54, scope: !14, inlinedAt: !16)
!20 = !DILocation(line: 4, column: 8, scope: !14, inlinedAt: !16)
!21 = !DILocation(line: 4, column: 16, scope: !14, inlinedAt: !16)
!22 = !DILocation(line: 4, column: 18, scope: !14, inlinedAt: !16)
!23 = !DILocation(line: 4, column: 26, scope: !14, inlinedAt: !16)
!24 = !DILocation(line: 4, column: 28, scope: !14, inlinedAt: !16)
!25 = !DILocation(line: 4, column: 36, scope: !14, inlinedAt: !16)
!26 = !DILocation(line: 4, column: 38, scope: !14, inlinedAt: !16)
!27 = !DILocation(line: 7, column: 3, scope: !6)
!28 = !{i64 2147265311}
!29 = !DILocation(line: 8, column: 13, scope: !6)
!30 = !DILocation(line: 8, column: 39, scope: !6)
!31 = !DILocation(line: 8, column: 31, scope: !6)
!32 = !DILocation(line: 3, column: 18, scope: !14, inlinedAt: !33)
!33 = distinct !DILocation(line: 8, column: 3, scope: !6)
!34 = !DILocation(line: 3, column: 30, scope: !14, inlinedAt: !33)
!35 = !DILocation(line: 3, column: 42, scope: !14, inlinedAt: !33)
!36 = !DILocation(line: 3, column: 54, scope: !14, inlinedAt: !33)
!37 = !DILocation(line: 4, column: 8, scope: !14, inlinedAt: !33)
!38 = !DILocation(line: 4, column: 16, scope: !14, inlinedAt: !33)
!39 = !DILocation(line: 4, column: 18, scope: !14, inlinedAt: !33)
!40 = !DILocation(line: 4, column: 26, scope: !14, inlinedAt: !33)
!41 = !DILocation(line: 4, column: 28, scope: !14, inlinedAt: !33)
!42 = !DILocation(line: 4, column: 36, scope: !14, inlinedAt: !33)
!43 = !DILocation(line: 4, column: 38, scope: !14, inlinedAt: !33)
!44 = !DILocation(line: 9, column: 1, scope: !6)
